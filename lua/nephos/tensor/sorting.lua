-- Sorts are stable, and NaN counts as larger than any number.
local check = require "nephos.check"
local native = require "nephos.native"

---@class nephos.Tensor
local Tensor = require "nephos.tensor.class"

---@param x nephos.Tensor
---@param count integer
---@param dim integer
---@param largest boolean
local function top_positions(x, count, dim, largest)
  return native.top_positions(x:detach():transpose(dim, -1), count, largest):transpose(dim, -1)
end

---The `count` largest elements along a dimension, best first.
---@param count integer
---@param dim? integer the last
---@param options? {largest?: boolean}
---@return nephos.Tensor values
---@return nephos.Tensor positions
function Tensor:topk(count, dim, options)
  local positions = top_positions(self, count, dim or -1, check.options(options, {largest = true}).largest)
  return self:gather(dim or -1, positions), positions
end

---@param dim? integer the last
---@param options? {descending?: boolean}
---@return nephos.Tensor positions
function Tensor:argsort(dim, options)
  return top_positions(self, self:size(dim or -1), dim or -1, check.options(options, {descending = false}).descending)
end

---@param dim? integer the last
---@param options? {descending?: boolean}
---@return nephos.Tensor values
---@return nephos.Tensor positions
function Tensor:sort(dim, options)
  local positions = self:argsort(dim, options)
  return self:gather(dim or -1, positions), positions
end

local SAMPLED = 1 << 14

---Only the values near a sample's middle are sorted, if they hold the wanted ranks.
---@param values nephos.Tensor a vector
---@param first integer
---@param last integer
---@return nephos.Tensor ranked what a sort would put from `first` to `last`
local function ranked(values, first, last)
  if #values >= 4 * SAMPLED then
    local sample = values:detach():slice(1, 1, -1, #values // SAMPLED):sort()
    local low, high = sample[#sample * 12 // 25], sample[#sample * 13 // 25]
    local below, near = values:lt(low):sum():item(), values[values:ge(low) & values:le(high)]
    if below < first and below + #near >= last then values, first, last = near, first - below, last - below end
  end
  return values:sort():slice(1, first, last)
end

---The middle element of all, or the mean of the middle two. It is NaN if any element is.
---@return nephos.Tensor
function Tensor:median()
  local count = self:size()
  check.that(count > 0, "cannot take the median of no elements")
  return ranked(self:flatten(), (count + 1) // 2, count // 2 + 1):mean():masked_fill(self:isnan():any(), 0 / 0)
end
