local nephos = require "nephos"
local support = require "spec.support"

local nn = nephos.nn

describe("filter_bands", function()
  it("gives, fused, the values and gradients of its layers in float64", function()
    local stream = nephos.random.stream(1)
    for _ = 1, 25 do
      local filters, height = stream:integer(1, 19), stream:integer(1, 20)
      local images = stream:randn{stream:integer(1, 3), height, stream:integer(1, 5), 1}
      local weight, bias, rows = stream:randn{filters, 3, 1, 1}, stream:randn{filters}, stream:integer(1, height)
      local found = {}
      for _, dtype in ipairs{"float32", "float64"} do
        local w, b = weight:to(dtype):detach():requires_grad(), bias:to(dtype):detach():requires_grad()
        local peaks, means = nn.filter_bands(images:to(dtype), w, b, rows);
        (peaks:sin():sum() + means:sin():sum()):backward()
        found[dtype] = {peaks = peaks, means = means, weight = w:grad(), bias = b:grad()}
      end
      for name, expected in pairs(found.float64) do support.assert_close(expected, found.float32[name], 1e-4, name) end
    end
  end)

  it("lets NaN through, and refuses a band that does not fit", function()
    local images, weight, bias = nephos.ones{1, 8, 1, 1}, nephos.ones{1, 3, 1, 1}, nephos.zeros{1}
    images[1][1] = 0 / 0
    local peaks, means = nn.filter_bands(images, weight, bias, 4)
    assert.same({true, false, true, false}, nephos.cat{peaks, means}:flatten():isnan():totable())
    support.assert_raises("no band of 9 rows", nn.filter_bands, images, weight, bias, 9)
  end)
end)
