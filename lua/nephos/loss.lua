local autograd = require "nephos.autograd"
local check = require "nephos.check"
local native = require "nephos.native"
require "nephos.tensor"

---Each loss gives a scalar tensor.
---@class nephos.loss
local loss = {}

local contrastive = autograd.operation{
  name = "contrastive loss",
  forward = function(context, a, b, temperature, by_cluster)
    local value, slopes = native.contrastive(a, b, temperature, by_cluster, context:needs(1) or context:needs(2))
    context:save(slopes, by_cluster)
    return value
  end,
  backward = function(context, gradient)
    local slopes, by_cluster = context:saved()
    local a, b = (slopes * gradient):split(2)
    if by_cluster then return a:transpose(), b:transpose() end
    return a, b
  end,
}

---Draws each sample's two views together, and all other samples apart, by cosine similarity.
---Rows need not be unit length. A zero row is similar to nothing, and gets no gradient.
---@param a nephos.Tensor samples x features
---@param b nephos.Tensor the other view
---@param options? {temperature?: number} 0.5
---@return nephos.Tensor
function loss.instance(a, b, options)
  return contrastive(a, b, check.options(options, {temperature = 0.5}).temperature, false)
end

---The same over the clusters' columns, plus an entropy term that is 0 when all clusters are used evenly.
---@param a nephos.Tensor samples x clusters, as probabilities
---@param b nephos.Tensor the other view
---@param options? {temperature?: number} 1
---@return nephos.Tensor
function loss.cluster(a, b, options)
  return contrastive(a, b, check.options(options, {temperature = 1}).temperature, true)
end

---The mean squared difference.
---@param predicted nephos.Tensor
---@param target nephos.Tensor
---@return nephos.Tensor
function loss.mse(predicted, target)
  local a = table.concat(check.tensor(predicted, "the prediction"):shape(), "x")
  local b = table.concat(check.tensor(target, "the target"):shape(), "x")
  check.that(a == b, "mse needs two tensors of one shape, not %s and %s", a, b)
  return ((predicted - target) ^ 2):mean()
end

---@param scores nephos.Tensor samples x classes, before softmax
---@param classes nephos.Tensor each sample's class, from 1
---@return nephos.Tensor
function loss.cross_entropy(scores, classes)
  local chosen = check.tensor(classes, "the classes"):reshape(-1, 1)
  return -check.tensor(scores, "the scores"):log_softmax():gather(2, chosen):mean()
end

return loss
