-- Batch norm, a residual and an activation as one operation. Kernels pass over the data; the arithmetic on a few
-- values for each channel is here, in float64, once for every device.
local Module = require "nephos.nn.module"
local activation = require "nephos.nn.activation"
local autograd = require "nephos.autograd"
local check = require "nephos.check"
local native = require "nephos.native"
local tensor = require "nephos.tensor"

---@return nephos.Tensor mean groups x channels
---@return nephos.Tensor variance
local function batch_statistics(x, pass, count, settings)
  check.that(count > 1, "batch norm needs more than one value for each channel; call :eval() to run a single sample")
  local moments = native.norm("sums", x, pass) / count
  local mean = moments[1]
  local variance = native.maximum(moments[2] - mean * mean, 0)
  local running_mean, running_variance, momentum = settings.mean, settings.variance, settings.momentum
  for group = 1, running_mean and pass.groups or 0 do
    native.assign(running_mean, running_mean * (1 - momentum) + mean[group] * momentum)
    native.assign(running_variance,
      running_variance * (1 - momentum) + variance[group] * (momentum * count / (count - 1)))
  end
  return mean, variance
end

local normalise = autograd.operation{
  name = "batch_norm",
  forward = function(context, x, weight, bias, residual, settings)
    local pass = {groups = settings.training and settings.groups or 1,
      activation = activation(settings.activation, settings.slope)}
    local count = x:size() // math.max(x:size(-1) * pass.groups, 1)
    local mean, variance
    if settings.training then
      mean, variance = batch_statistics(x, pass, count, settings)
    else
      mean, variance = native.convert(settings.mean, "float64"):unsqueeze(1),
        settings.variance:to("float64"):unsqueeze(1)
    end
    local inverse_spread = 1 / (variance + settings.epsilon):sqrt()
    pass.scale, pass.residual = inverse_spread * weight, residual
    pass.shift = bias - mean * pass.scale
    local y, winners
    if settings.max_pool then
      y, winners = native.pool("max", settings.max_pool, x, pass)
    else
      y = native.norm("apply", x, pass)
    end
    context:save(x, residual and y, mean, inverse_spread, pass.scale, pass.shift, settings.max_pool, winners)
    context.activation, context.count = pass.activation, settings.training and count or math.huge
    return y
  end,
  backward = function(context, gradient)
    local x, y, mean, inverse_spread, scale, shift, max_pool, winners = context:saved()
    if max_pool then gradient = native.pool_gradient("max", max_pool, x:shape(), gradient, winners) end
    local pass = {groups = mean:size(1), activation = context.activation, y = y,
      gradient = gradient:contiguous(), mean = mean, scale = scale, shift = shift}
    local sums = native.norm("gradient sums", x, pass)
    local bias_gradient, weight_gradient = sums[1], sums[2] * inverse_spread
    -- Running statistics do not depend on x: their infinite count makes both of these 0.
    pass.offset = scale * bias_gradient / -context.count
    pass.slope = scale * weight_gradient * inverse_spread / -context.count
    local x_gradient, residual_gradient = native.norm("input gradient", x, pass)
    return x_gradient, weight_gradient, bias_gradient, residual_gradient
  end,
}

---@class nephos.BatchNormOptions
---@field training? boolean true uses the batch's statistics, and false the running ones
---@field mean? nephos.Tensor running statistics, which training updates in place
---@field variance? nephos.Tensor
---@field momentum? number 0.1
---@field epsilon? number 1e-5
---@field groups? integer equal parts of the batch, each with its own statistics; 1
---@field residual? nephos.Tensor added before the activation
---@field activation? nephos.Activation
---@field slope? number of leaky ReLU below 0; 0.01
---@field max_pool? {size: nephos.Pair, stride: nephos.Pair, padding: nephos.Pair} done last, in the same pass

---@param x nephos.Tensor batch x ... x channels
---@param weight nephos.Tensor
---@param bias nephos.Tensor
---@param options? nephos.BatchNormOptions
---@return nephos.Tensor
local function batch_norm(x, weight, bias, options)
  local settings = check.options(options, {training = true, mean = false, variance = false, momentum = 0.1,
    epsilon = 1e-5, groups = 1, residual = false, activation = "none", slope = 0.01, max_pool = false})
  local channels, per_channel = check.tensor(x, "the input"):size(-1), {weight = weight or false, bias = bias or false}
  if settings.mean or settings.variance or not settings.training then
    per_channel.mean, per_channel.variance = settings.mean, settings.variance
  end
  for name, values in pairs(per_channel) do
    check.that(check.tensor(values, name):rank() == 1 and values:size() == channels,
      "batch norm is for %d channels, but its input has %d (channels come last)", values:size(), channels)
  end
  check.that(not (settings.max_pool and settings.residual), "batch norm takes a residual or max_pool, not both")
  check.integer(settings.groups, "groups", 1)
  return normalise(x, weight, bias, settings.residual or nil, settings)
end

---@class nephos.BatchNorm: nephos.Module
---@overload fun(x: nephos.Tensor, residual?: nephos.Tensor): nephos.Tensor
local BatchNorm = Module:extend("BatchNorm")

---@param channels integer
---@param options? {momentum?: number, epsilon?: number, activation?: string, slope?: number, max_pool?: table}
function BatchNorm:init(channels, options)
  local settings =
    check.options(options, {momentum = 0.1, epsilon = 1e-5, activation = "none", slope = 0.01, max_pool = false})
  self.momentum, self.epsilon, self.activation = settings.momentum, settings.epsilon, settings.activation
  self.slope, self.max_pool = settings.slope, settings.max_pool
  self.weight, self.bias = Module.parameter(tensor.ones{channels}), Module.parameter(tensor.zeros{channels})
  self.mean, self.variance = tensor.zeros{channels}, tensor.ones{channels}
end

---@param x nephos.Tensor
---@param residual? nephos.Tensor
---@return nephos.Tensor
function BatchNorm:forward(x, residual)
  return batch_norm(x, self.weight, self.bias, {training = self.training, groups = self.views, mean = self.mean,
    variance = self.variance, momentum = self.momentum, epsilon = self.epsilon, activation = self.activation,
    slope = self.slope, residual = residual, max_pool = self.max_pool})
end

---@alias nephos.NewBatchNorm fun(channels: integer, options?: table): nephos.BatchNorm
return {BatchNorm = BatchNorm --[[@as nephos.NewBatchNorm]], batch_norm = batch_norm}
