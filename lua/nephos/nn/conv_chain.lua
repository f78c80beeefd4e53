local Module = require "nephos.nn.module"
local check = require "nephos.check"
local native = require "nephos.native"

---ConvNorm layers in a row, with the input added before the last activation if `residual` is set.
---@class nephos.ConvChain: nephos.Module
---@overload fun(x: nephos.Tensor): nephos.Tensor
local ConvChain = Module:extend("ConvChain")

---@param layers nephos.ConvNorm[]
---@param options? {residual?: boolean}
function ConvChain:init(layers, options)
  table.move(check.type(layers, "table", "the layers"), 1, #layers, 1, self)
  self.residual = check.options(options, {residual = false}).residual
end

---@param x nephos.Tensor
---@return nephos.Tensor
function ConvChain:forward(x)
  local scope <close> = native.scope()
  local y = x
  for i, layer in ipairs(self) do y = layer(y, i == #self and self.residual and x or nil) end
  return scope:keep(y)
end

---@alias nephos.NewConvChain fun(layers: nephos.ConvNorm[], options?: {residual?: boolean}): nephos.ConvChain
return ConvChain --[[@as nephos.NewConvChain]]
