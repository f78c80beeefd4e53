local autograd = require "nephos.autograd"
local check = require "nephos.check"
local native = require "nephos.native"

local pool = autograd.operation{
  name = "pooling",
  forward = function(context, x, kind, settings)
    local y, winners = native.pool(kind, settings, x)
    context:save(kind, settings, x:shape(), winners)
    return y
  end,
  backward = function(context, gradient)
    local kind, settings, shape, winners = context:saved()
    return native.pool_gradient(kind, settings, shape, gradient, winners)
  end,
}

---@class nephos.PoolOptions
---@field stride? nephos.Pair the window's size
---@field padding? nephos.Pair 0

---@param kind string
---@return fun(x: nephos.Tensor, size: nephos.Pair, options?: nephos.PoolOptions): nephos.Tensor
local function pooling(kind)
  return function(x, size, options)
    local settings = check.options(options, {stride = size, padding = 0})
    settings.size = size
    return pool(x, kind, settings)
  end
end

local repeat_pixels = autograd.operation{
  name = "upsample",
  forward = function(context, x, settings, shape)
    context:save(settings)
    return native.pool_gradient("sum", settings, shape, x)
  end,
  backward = function(context, gradient) return native.pool("sum", context:saved(), gradient) end,
}

---Enlarges images by repeating each pixel.
---@param x nephos.Tensor batch x height x width x channels
---@param factor nephos.Pair
---@return nephos.Tensor
local function upsample(x, factor)
  local shape, factors = check.tensor(x, "the input"):shape(), type(factor) == "table" and factor or {factor, factor}
  check.that(#shape == 4 and x:is_float(),
    "upsample needs float images as batch x height x width x channels, not %s %s", table.concat(shape, "x"), x:dtype())
  for axis = 1, 2 do shape[axis + 1] = shape[axis + 1] * check.integer(factors[axis], "the factor", 1, 1 << 14) end
  return repeat_pixels(x, {size = factor, stride = factor, padding = 0}, shape)
end

return {max_pool = pooling("max"), mean_pool = pooling("mean"), upsample = upsample}
