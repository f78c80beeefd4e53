local autograd = require "nephos.autograd"
local check = require "nephos.check"
local native = require "nephos.native"

---@class nephos.Tensor
local Tensor = require "nephos.tensor.class"

local matmul = autograd.kernel_operation(native.matmul, {
  name = "matmul",
  forward = function(context, a, b)
    context:save(a, b)
    return native.matmul(a, b)
  end,
  backward = function(context, gradient)
    local a, b = context:saved()
    local a_gradient = context:needs(1) and native.matmul(gradient, b:transpose())
    if not context:needs(2) then return a_gradient end
    -- A transposed weight gets its gradient transposed too, so that undoing the view needs no copy.
    if b:is_contiguous() then return a_gradient, native.matmul(a:transpose(), gradient) end
    return a_gradient, native.matmul(gradient:transpose(), a):transpose()
  end,
})

---The matrix product over the last two dimensions; the others broadcast. A vector counts as a row or a column.
---@param other nephos.Tensor
---@return nephos.Tensor
function Tensor:matmul(other)
  if check.tensor(other, "matmul's argument"):rank() == 1 then return self:matmul(other:unsqueeze(2)):squeeze(-1) end
  if self:rank() == 1 then return matmul(self:unsqueeze(1), other):squeeze(-2) end
  return matmul(self, other)
end
