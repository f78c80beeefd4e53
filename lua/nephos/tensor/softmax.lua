local autograd = require "nephos.autograd"

---@class nephos.Tensor
local Tensor = require "nephos.tensor.class"

local KEEP = {keep = true}

local softmax = autograd.operation{
  name = "softmax",
  forward = function(context, x, dim)
    local shifted = x - x:max(dim, KEEP)
    local weights <close> = shifted:exp()
    shifted:release()
    local y = weights / weights:sum(dim, KEEP)
    context:save(y, dim)
    return y
  end,
  backward = function(context, gradient)
    local y, dim = context:saved()
    return y * (gradient - (gradient * y):sum(dim, KEEP))
  end,
}

local log_softmax = autograd.operation{
  name = "log_softmax",
  forward = function(context, x, dim)
    local shifted = x - x:max(dim, KEEP)
    local y = shifted - shifted:exp():sum(dim, KEEP):log()
    context:save(y, dim)
    return y
  end,
  backward = function(context, gradient)
    local y, dim = context:saved()
    return gradient - y:exp() * gradient:sum(dim, KEEP)
  end,
}

---@param x nephos.Tensor
local function real(x)
  return x:is_float() and x or x:to("float32")
end

---@param dim? integer the last
---@return nephos.Tensor
function Tensor:softmax(dim)
  return softmax(real(self), dim or -1)
end

---@param dim? integer the last
---@return nephos.Tensor
function Tensor:log_softmax(dim)
  return log_softmax(real(self), dim or -1)
end
