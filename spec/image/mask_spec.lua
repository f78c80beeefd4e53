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

local function each_neighbour_pair(height, width, action)
  for y = 1, height do
    for x = 1, width do
      for _, step in ipairs{{0, 1, 1}, {1, 0, 1}, {1, 1, 2 ^ 0.5}, {1, -1, 2 ^ 0.5}} do
        local v, u = y + step[1], x + step[2]
        if v <= height and u >= 1 and u <= width then action(y, x, v, u, step[3]) end
      end
    end
  end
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

  it("geodesic distances are those that repeated relaxation finds", function()
    for seed, mask in ipairs(random_masks()) do
      local cost = (nephos.random.stream(seed, "cost"):rand(mask:shape()) - 0.2):relu()
      local expected, price = nephos.where(mask, 0.0, 1e9):totable(), cost:totable()
      for _ = 1, 30 do
        each_neighbour_pair(#mask, mask:size(2), function(y, x, v, u, length)
          local step = length * (price[y][x] + price[v][u]) / 2
          expected[y][x] = math.min(expected[y][x], expected[v][u] + step)
          expected[v][u] = math.min(expected[v][u], expected[y][x] + step)
        end)
      end
      support.assert_close(expected, segment.geodesic(mask, cost), 1e-6)
    end
    local start = nephos.tensor{{1, 0, 0}}:gt(0)
    assert.same({{0, math.huge, math.huge}}, segment.geodesic(start, nephos.tensor{{1, math.huge, 1}}):totable())
    support.assert_raises("0 or more", segment.geodesic, start, nephos.tensor{{1, 0 / 0, 1}})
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

describe("a cut", function()
  it("is the best of all masks", function()
    local every = (nephos.range(0, 4095):unsqueeze(2) // (2 ^ nephos.range(0, 11)):round():to("int64") % 2)
      :reshape(-1, 3, 4):to("float32")
    for seed = 1, 40 do
      local stream = nephos.random.stream(seed)
      local preference, guide, smoothness = stream:randn{3, 4}, stream:rand{3, 4, 2}, stream:uniform(0, 1.5)
      local gains = (every * preference):sum{2, 3}
      each_neighbour_pair(3, 4, function(y, x, v, u, length)
        local squared = (((guide[y][x] - guide[v][u]) / length / 0.2) ^ 2):mean()
        local parted = every:select(2, y):select(2, x):ne(every:select(2, v):select(2, u))
        gains = gains - parted * smoothness / length * (0.05 + 1 / (1 + squared))
      end)
      assert.same(every[gains:argmax():item()]:gt(0):totable(),
        segment.cut(preference, guide, {smoothness = smoothness, contrast = 0.2}):totable())
    end
  end)

  it("carries a weak preference far, up to an edge", function()
    local guide, preference = nephos.zeros{40, 90, 1}, nephos.full({40, 90}, -0.001)
    guide:slice(2, 61):set(1)
    preference:select(2, 1):set(1)
    preference:select(2, 90):set(-1)
    assert.is_true(segment.cut(preference, guide):equal(guide:squeeze(3):eq(0)))
    support.assert_raises("finite", segment.cut, preference / 0, guide)
    support.assert_raises("height x width", segment.cut, preference[1], guide)
  end)
end)
