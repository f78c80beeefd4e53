local nephos = require "nephos"
local support = require "spec.support"

local felzenszwalb = nephos.segment.felzenszwalb

local function picture(seed, height, width, channels, side)
  local patches = nephos.random.stream(seed):rand{height // side + 1, width // side + 1, channels}:to("float64")
  patches = patches:gather(1, nephos.range(0, height - 1) // side + 1):gather(2, nephos.range(0, width - 1) // side + 1)
  return 0.75 * patches + 0.25 * nephos.random.stream(seed + 100):rand{height, width, channels}:to("float64")
end

-- The algorithm as published, on a grey image with no blur: every edge, in order.
local function by_definition(image, scale, min_size)
  local height, width, values = image:size(1), image:size(2), image:flatten():totable()
  local edges, parent, size, limit = {}, {}, {}, {}
  for pixel = 1, #values do
    parent[pixel], size[pixel], limit[pixel] = pixel, 1, scale / 255
    local y, x = (pixel - 1) // width + 1, (pixel - 1) % width + 1
    for _, step in ipairs{{0, 1}, {1, 0}, {1, 1}, {1, -1}} do
      local other = pixel + step[1] * width + step[2]
      if y + step[1] <= height and x + step[2] >= 1 and x + step[2] <= width then
        edges[#edges + 1] = {pixel, other, math.abs(values[pixel] - values[other])}
      end
    end
  end
  table.sort(edges, function(a, b) return a[3] < b[3] end)
  local function root(pixel) return parent[pixel] == pixel and pixel or root(parent[pixel]) end
  for pass = 1, 2 do
    for _, edge in ipairs(edges) do
      local a, b = root(edge[1]), root(edge[2])
      if a ~= b and (pass == 1 and edge[3] < math.min(limit[a], limit[b])
        or pass == 2 and math.min(size[a], size[b]) < min_size) then
        parent[b], size[a] = a, size[a] + size[b]
        limit[a] = edge[3] + scale / 255 / size[a]
      end
    end
  end
  local labels, numbers, count = {}, {}, 0
  for pixel = 1, #values do
    if not numbers[root(pixel)] then count, numbers[root(pixel)] = count + 1, count + 1 end
    labels[pixel] = numbers[root(pixel)]
  end
  return labels
end

describe("segmentation", function()
  it("gives scikit-image's labels, on any number of threads", function()
    local reference = assert(nephos.hdf5.read("spec/reference/segments.h5"))
    for seed, case in ipairs(reference.cases:totable()) do
      local image = picture(seed, table.unpack(nephos.tensor({table.unpack(case, 1, 4)}, {dtype = "int64"}):totable()))
      for dtype, full in pairs{float64 = 1, uint16 = 65535, uint8 = 255} do
        local expected = reference[dtype .. " " .. seed]
        assert(expected or dtype == "uint8" and case[6] == 0, "only unblurred bytes, which tie, have no reference")
        for _, threads in ipairs(expected and {1, 3} or {}) do
          local labels, count = support.with_threads(threads, function()
            return felzenszwalb((image * full):to(dtype), {scale = case[5], sigma = case[6], min_size = case[7]})
          end)
          assert.same(expected, {count = count, sha256 = nephos.digest(labels)}, dtype .. " " .. seed)
        end
      end
    end
  end)

  it("equals the plain algorithm, although it sets most edges aside", function()
    local stream = nephos.random.stream(1)
    for seed = 1, 80 do
      local image = picture(seed, stream:integer(1, 20), stream:integer(1, 40), 1, stream:integer(1, 6)):squeeze(3)
      local scale, min_size = 10 ^ stream:uniform(0, 3), stream:integer(0, 12)
      -- Few levels make flat regions and ties, whose order matters only to the second pass.
      if seed % 2 == 0 then image, min_size = (image * 4):floor() / 4, 0 end
      local labels = felzenszwalb(image, {scale = scale, sigma = 0, min_size = min_size})
      assert.same(by_definition(image, scale, min_size), labels:flatten():totable(), "seed " .. seed)
    end
  end)

  it("gives each segment's extent", function()
    local image = nephos.zeros{6, 8}
    image:slice(1, 2, 3):slice(2, 5, 7):set(1)
    assert.same({{1, 6, 1, 8, 42}, {2, 3, 5, 7, 6}},
      nephos.segment.extents(felzenszwalb(image, {sigma = 0, min_size = 1})):totable())
  end)

  it("refuses what it cannot order", function()
    support.assert_raises("NaN", felzenszwalb, nephos.full({4, 4}, 0 / 0))
    support.assert_raises("height x width", felzenszwalb, nephos.zeros{0, 4})
    support.assert_raises("sigma must be", felzenszwalb, nephos.zeros{4, 4}, {sigma = -1})
    support.assert_raises("range of int32 values is unknown", felzenszwalb, nephos.zeros({4, 4}, {dtype = "int32"}))
  end)
end)
