local nephos = require "nephos"
local support = require "spec.support"

local outline = nephos.cloud.outline

-- Two humps on a flat base, as a frame at a placement shows them.
local function humps(height, width, placement)
  local scale = placement.width / width
  local x = (nephos.range(0.5, width) * scale + placement.left):unsqueeze(1)
  local y = (nephos.range(0.5, height) * scale + placement.top):unsqueeze(2)
  local function hump(middle, reach, rise) return (((x - middle) / reach) ^ 2 + ((y - 40) / rise) ^ 2):lt(1) end
  return (hump(24, 14, 28) | hump(42, 13, 15)) & y:lt(40)
end

local WHOLE = {left = 0, top = 0, width = 64}

describe("a cloud's outline", function()
  it("lies where 6.7 g of water stand over a square metre, with the top row first", function()
    local water = nephos.zeros{3, 10, 2}
    water[1]:select(2, 2):set(1e-5)
    support.assert_close({{0, 0}, {0, 0}, {0, 1e-5 * 1.2 * 500 * 1.5 / (1000 * 10e-6)}},
      outline.depth{cloud_water = water, cell_size = 50, air_density = 1.2}, 1e-6)
  end)

  it("overlaps another by their intersection over their union", function()
    assert.near(1 / 3, outline.iou(nephos.tensor{{true, true, false}}, nephos.tensor{{false, true, true}}):item(), 1e-6)
  end)

  it("is found at any position and scale, and is not scored beyond the frame", function()
    local depth = humps(48, 64, WHOLE) * 5.0
    for seed = 1, 6 do
      local stream = nephos.random.stream(seed)
      local width = seed % 2 == 0 and stream:uniform(70, 130) or stream:uniform(34, 42)
      local placement = {left = 32 - width * stream:uniform(0.4, 0.6), top = 28 - width * 0.45, width = width}
      local match = outline.match(depth, humps(150, 200, placement))
      assert.is_true(match.iou > 0.96, match.iou)
      for name, value in pairs(placement) do assert.near(value, match.placement[name], 0.04 * width) end
    end
  end)

  it("scores nothing without a cloud", function()
    assert.equal(0, outline.match(nephos.zeros{8, 8}, humps(48, 64, WHOLE)).iou)
  end)

  it("gives half an ellipse nearly full marks for one, and less for two humps", function()
    local x, y = nephos.linspace(-1.3, 1.3, 90):unsqueeze(1), nephos.linspace(2, -1, 70):unsqueeze(2)
    assert.is_true(outline.half_ellipse((x * x + y * y):lt(1) & y:gt(0)) > 0.96)
    assert.near(0.8, outline.half_ellipse(humps(48, 64, WHOLE)), 0.08)
  end)
end)
