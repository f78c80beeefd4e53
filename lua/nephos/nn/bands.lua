local autograd = require "nephos.autograd"
local check = require "nephos.check"
local conv = require "nephos.nn.conv"
local native = require "nephos.native"
local pooling = require "nephos.nn.pooling"
local tensor = require "nephos.tensor"

local pool_filtered = autograd.operation{
  name = "filter_bands",
  forward = function(context, filters, images, rows, peaks)
    context:save(filters, images, rows, peaks)
    return native.bands(filters, images, rows, peaks)
  end,
  backward = function(context, gradient)
    local filters, images, rows, peaks = context:saved()
    return native.bands(filters, images, rows, peaks, gradient):sum(1)
  end,
}

---@param images nephos.Tensor
---@param weight nephos.Tensor
local function can_fuse(images, weight)
  return images:device() == "cpu" and images:dtype() == "float32" and not autograd.tracks(images)
    and images:size(4) == 1 and table.concat(weight:shape(), "x", 2) == "3x1x1"
end

---Convolves down the columns, with zeros beyond the top and bottom, applies ReLU, and pools over bands of rows.
---Three taps on one channel are fused on the CPU, where the filtered images are then never stored.
---@param images nephos.Tensor batch x height x width x channels
---@param weight nephos.Tensor filters x an odd height x 1 x channels
---@param bias nephos.Tensor for each filter
---@param rows integer of a band
---@return nephos.Tensor peaks of each column in a band, as batch x bands x width x filters
---@return nephos.Tensor means of each whole band, as batch x bands x 1 x filters
return function(images, weight, bias, rows)
  check.that(check.tensor(images, "the images"):rank() == 4 and check.tensor(weight, "the weight"):rank() == 4
    and check.tensor(bias, "the bias"):rank() == 1 and #bias == #weight,
    "filter_bands needs images and filters of four dimensions, and a bias for each filter")
  if can_fuse(images, weight) then
    local filters = tensor.cat{weight:flatten(2):transpose(), bias:unsqueeze(1)}
    return pool_filtered(filters, images, rows, true), pool_filtered(filters, images, rows, false)
  end
  local x = conv.conv2d(images, weight, {padding = {weight:size(2) // 2, 0}, bias = bias}):relu()
  return pooling.max_pool(x, {rows, 1}), pooling.mean_pool(x, {rows, x:size(3)})
end
