local nephos = require "nephos"
local support = require "spec.support"

local random = nephos.random

describe("random streams", function()
  it("are SplitMix64, whose first output from the seed 0 is published", function()
    assert.equal((0xE220A8397B1DCDAF >> 11) / 2 ^ 53, require("nephos.native").random_uniform(0, 0))
  end)

  it("repeat for one name, and differ for another", function()
    local function first(...) return random.stream(...):uniform() end
    assert.equal(first(1, "a", 2), random.stream(1):fork("a"):fork(2):uniform())
    local seen = {}
    for _, name in ipairs{{1}, {2}, {1, 2}, {2, 1}, {1, "ab"}, {1, "a", "b"}, {1, "2"}, {1, ""}} do
      assert.is_nil(seen[first(table.unpack(name))])
      seen[first(table.unpack(name))] = true
    end
  end)

  it("give the same draws singly, as tensors, in any batch and on any threads", function()
    local singly, stream = {}, random.stream(7)
    for i = 1, 5 do singly[i] = stream:uniform() end
    assert.same(singly, random.stream(7):rand({5}, {dtype = "float64"}):totable())
    local function batch() return random.randn_each({random.stream(1), random.stream(7)}, {2, 50000})[2] end
    assert.is_true(support.with_threads(3, batch):equal(random.stream(7):randn{50000}))
  end)

  it("have the moments and tails of their distributions", function()
    local uniform, normal = random.stream(1):rand{400000}, random.stream(2):randn{400000}
    assert.near(0.5, uniform:mean():item(), 0.002)
    assert.near(1 / 12, uniform:var():item(), 0.001)
    assert.near(0, normal:mean():item(), 0.006)
    assert.near(1, normal:var():item(), 0.01)
    assert.near(3, (normal ^ 4):mean():item(), 0.06)
    assert.near(0.0027, normal:abs():gt(3):mean():item(), 0.0004)
  end)

  it("shuffle without loss", function()
    local order = random.stream(3):permutation(1000)
    assert.is_true(order:sort():equal(nephos.range(1, 1000)))
    assert.is_true(order:eq(nephos.range(1, 1000)):sum():item() < 10)
  end)
end)
