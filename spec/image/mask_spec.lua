local nephos = require "nephos"
local support = require "spec.support"

local segment = nephos.segment

local function random_masks()
  local masks = {}
  for seed, case in ipairs{{1, 9, 0.3}, {9, 1, 0.3}, {13, 17, 0.02}, {20, 11, 0.2}, {16, 16, 0.6}, {5, 5, 1}} do
    masks[seed] = nephos.random.stream(seed):rand{case[1], case[2]}:lt(case[3]):transpose(1, 2)
  end
  return masks
end

local function positions(mask)
  local flat = mask:flatten():nonzero() - 1
  return nephos.stack({flat // mask:size(2), flat % mask:size(2)}, 2) + 1
end

describe("a mask's", function()
  it("distances are the least to any true pixel", function()
    for _, mask in ipairs(random_masks()) do
      local sources, all = positions(mask):to("float64"), positions(mask | ~mask):to("float64")
      local least = (all:unsqueeze(2) - sources):norm(3):min(2)
      support.assert_close(least:reshape(mask:shape()), segment.distance(mask), 1e-7)
    end
    assert.same({{math.huge, math.huge}}, segment.distance(nephos.zeros({1, 2}, {dtype = "bool"})):totable())
    support.assert_raises("a mask is bool", segment.distance, nephos.ones{2, 2})
  end)

  it("components are those that flooding finds", function()
    for _, mask in ipairs(random_masks()) do
      local inside, expected, count = mask:totable(), nephos.zeros(mask:shape(), {dtype = "int32"}):totable(), 0
      local function flood(y, x)
        if not (inside[y] and inside[y][x]) then return end
        inside[y][x], expected[y][x] = false, count
        for _, step in ipairs{{0, 1}, {1, 0}, {0, -1}, {-1, 0}} do flood(y + step[1], x + step[2]) end
      end
      for _, pixel in ipairs(positions(mask):totable()) do
        if inside[pixel[1]][pixel[2]] then count = count + 1 end
        flood(pixel[1], pixel[2])
      end
      local labels, found = segment.components(mask)
      assert.same({expected, count}, {labels:totable(), found})
    end
  end)
end)
