-- Batch norm's arithmetic on a few values for each channel, in float64, once for every kernel and device.
local check = require "nephos.check"
local native = require "nephos.native"

local statistics = {}

---Takes a batch's statistics into the running ones, if there are any.
---@param norm {mean?: nephos.Tensor, variance?: nephos.Tensor, momentum: number}
---@param mean nephos.Tensor groups x channels
---@param variance nephos.Tensor
---@param count number values behind each
function statistics.update(norm, mean, variance, count)
  check.that(count > 1, "batch norm needs more than one value for each channel; call :eval() to run a single sample")
  local momentum = norm.momentum
  for group = 1, norm.mean and mean:size(1) or 0 do
    native.assign(norm.mean, norm.mean * (1 - momentum) + mean[group] * momentum)
    native.assign(norm.variance, norm.variance * (1 - momentum) + variance[group] * (momentum * count / (count - 1)))
  end
end

---Sets a pass's `mean`, `scale` and `shift`, as groups x channels.
---@param pass table
---@param norm {mean?: nephos.Tensor, variance?: nephos.Tensor, momentum: number, epsilon: number}
---@param weight nephos.Tensor
---@param bias nephos.Tensor
---@param sums? nephos.Tensor of the values and their squares; without them, the running statistics are used
---@param count number
---@return nephos.Tensor inverse_spread
function statistics.prepare(pass, norm, weight, bias, sums, count)
  local variance
  if sums then
    local moments = sums / count
    pass.mean = moments[1]
    variance = native.maximum(moments[2] - pass.mean * pass.mean, 0)
    statistics.update(norm, pass.mean, variance, count)
  else
    pass.mean, variance = native.convert(norm.mean, "float64"):unsqueeze(1), norm.variance:to("float64"):unsqueeze(1)
  end
  local inverse_spread = 1 / (variance + norm.epsilon):sqrt()
  pass.scale = inverse_spread * weight
  pass.shift = bias - pass.mean * pass.scale
  return inverse_spread
end

---Sets a pass's `offset` and `slope`, from its `scale` and the sums of the gradient.
---@param pass table
---@param sums nephos.Tensor
---@param inverse_spread nephos.Tensor
---@param count number infinite for running statistics, which do not depend on the input
---@param share? nephos.Share of the batch that gave the statistics
---@return nephos.Tensor weight_gradient
---@return nephos.Tensor bias_gradient
function statistics.prepare_gradient(pass, sums, inverse_spread, count, share)
  local pooled = share and share:pool_gradient(sums) or sums
  pass.offset = pass.scale * pooled[1] / -count
  pass.slope = pass.scale * (pooled[2] * inverse_spread) * inverse_spread / -count
  return sums[2] * inverse_spread, sums[1]
end

return statistics
