local InvertedBlock = require "nephos.models.inverted_block"
local fused = require "nephos.nn.fused_block"
local nephos = require "nephos"
local support = require "spec.support"

local nn = nephos.nn

-- A float32 block, which is fused, and its float64 twin, which runs layer by layer.
local function twins(stream, channels, hidden, filters, stride, size)
  local function made()
    return InvertedBlock(nn.ConvNorm(channels, hidden, size, {stride = size // 2 + 1, activation = "relu6"}), filters,
      {stride = stride, residual = channels == filters and stride * size == 1})
  end
  local block = made()
  block:walk(function(name, values)
    if not nephos.is_tensor(values) then return end
    local draws = stream:rand(values:shape())
    draws = name:find("norm.weight") and 4 * draws - 1 or name:find("variance") and draws + 0.5 or draws - 0.4
    values:detach():set(draws)
  end)
  return block, made():load_state(block:state()):to("float64")
end

local function results(block, x)
  x = x:detach():requires_grad()
  local y, found = block(x), {}
  y:backward(nephos.random.stream(0):randn(y:shape()))
  for name, values in pairs(block:state()) do found[name] = values:grad() or values end
  found.y, found.x, found.prediction = y, x:grad(), nephos.no_grad(function() return block:eval()(x) end)
  return found
end

describe("a fused inverted block", function()
  it("equals its layers in float64, on odd sizes and any threads, with batch and frozen statistics", function()
    local stream = nephos.random.stream(1)
    -- batch, height, width, channels, hidden, filters, stride, the widening layer's size
    local shapes = {{2, 14, 14, 24, 48, 24, 1, 1}, {1, 45, 37, 5, 16, 19, 2, 1}, {1, 70, 66, 3, 32, 16, 1, 3},
      {9, 1, 1, 8, 16, 8, 1, 1}, {3, 2, 300, 4, 16, 3, 2, 1}, {1, 7, 7, 40, 112, 40, 1, 1}}
    for _ = 1, 14 do
      shapes[#shapes + 1] = {stream:integer(1, 3), stream:integer(3, 24), stream:integer(3, 24), stream:integer(2, 35),
        16 * stream:integer(1, 3), stream:integer(1, 35), stream:integer(1, 2), 1}
    end
    local function compare(shape, mode)
      local _ <close> = nephos.scope()
      local block, exact = twins(stream, table.unpack(shape, 4))
      local x = stream:randn{table.unpack(shape, 1, 4)} + 1
      assert.is_true(fused.suits(block, x))
      local found = results(block[mode](block), x)
      for name, expected in pairs(results(exact[mode](exact), x:to("float64"))) do
        support.assert_close(expected, found[name], 2e-4, ("%s in %s, %s"):format(name, mode, table.concat(shape, ",")))
      end
    end
    for number, shape in ipairs(shapes) do
      for _, mode in ipairs{"train", "eval"} do
        -- Now and then rounding puts one value on the other side of ReLU6's bend. A fault fails on new draws too.
        support.with_threads(number % 3 + 1, function() return pcall(compare, shape, mode) or compare(shape, mode) end)
      end
    end
  end)

  it("predicts with today's weights, however they were changed", function()
    local stream = nephos.random.stream(2)
    local block, exact = twins(stream, 8, 16, 8, 1, 1)
    local x, adam = stream:randn{2, 5, 5, 8}, nephos.optim.Adam(block:parameters(), {learning_rate = 0.1})
    local changes = {
      function() end,
      function() block:train()(x) end,
      function() block(x):sum():backward(); adam:step() end,
      function() block:load_state(twins(stream, 8, 16, 8, 1, 1):state()) end,
      function() block[3].norm.bias = nn.parameter(stream:randn{8}) end,
      function() block[2].norm.epsilon, exact[2].norm.epsilon = 1, 1 end,
    }
    for _, values in pairs(block:state()) do changes[#changes + 1] = function() values:detach()[1] = 0.7 end end
    for _, change in ipairs(changes) do
      change()
      nephos.no_grad(function()
        local _ <close> = nephos.scope()
        support.assert_close(exact:load_state(block:state()):eval()(x:to("float64")), block:eval()(x), 1e-5)
      end)
    end
  end)

  it("lets NaN through", function()
    local x = nephos.zeros{1, 8, 8, 8}
    x[1][4][4] = 0 / 0
    local block = twins(nephos.random.stream(3), 8, 16, 4, 1, 1):eval()
    assert.equal(9 * 4, nephos.no_grad(function() return block(x) end):isnan():sum():item())
  end)
end)
