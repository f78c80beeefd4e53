-- Picking elements by position or by mask, and what `x[key]` means.
local autograd = require "nephos.autograd"
local check = require "nephos.check"
local create = require "nephos.tensor.create"
local native = require "nephos.native"

---@class nephos.Tensor
local Tensor = require "nephos.tensor.class"

---@alias nephos.Index nephos.Tensor|integer[]

---@param index nephos.Index
---@param x nephos.Tensor
---@return nephos.Tensor
local function positions(index, x)
  return type(index) == "table" and native.from_table(index, "int64", x:device()) or check.tensor(index, "an index")
end

local gather = autograd.operation{
  name = "gather",
  forward = function(context, x, dim, index)
    if context:needs(1) then context:save(x:shape(), dim, index) end
    return native.gather(x, dim, index)
  end,
  backward = function(context, gradient)
    local shape, dim, index = context:saved()
    return native.scatter_add(native.expand(create.zeros_like({}, gradient), shape), dim, index, gradient)
  end,
}

local scatter_add = autograd.operation{
  name = "scatter_add",
  forward = function(context, x, dim, index, values)
    context:save(dim, index)
    return native.scatter_add(x, dim, index, values)
  end,
  backward = function(context, gradient)
    return gradient, nil, nil, context:needs(4) and native.gather(gradient, context:saved())
  end,
}

---Picks along a dimension. A vector of positions picks whole slices. An index of this tensor's rank picks elements:
---for `dim` 2, `out[i][j] = x[i][index[i][j]]`.
---@param dim integer
---@param index nephos.Index
---@return nephos.Tensor
function Tensor:gather(dim, index)
  return gather(self, dim, positions(index, self))
end

---A copy with `values` added at the places that `gather` would read.
---@param dim integer
---@param index nephos.Index
---@param values nephos.Tensor
---@return nephos.Tensor
function Tensor:scatter_add(dim, index, values)
  return scatter_add(self, dim, positions(index, self), values)
end

---The positions of the elements that are true or not 0, counted in row-major order.
Tensor.nonzero = native.nonzero

---The elements, rows or slices where a mask over the leading dimensions is true. `x[mask]` is the same.
---@param mask nephos.Tensor
---@return nephos.Tensor
function Tensor:masked_select(mask)
  local shape, rank = self:shape(), check.tensor(mask, "a mask"):rank()
  check.that(rank <= #shape and table.concat(mask:shape(), "x") == table.concat(shape, "x", 1, rank),
    "a %s mask does not fit a %s tensor", table.concat(mask:shape(), "x"), table.concat(shape, "x"))
  return gather(self:reshape(mask:size(), table.unpack(shape, rank + 1)), 1, mask:nonzero())
end

---@param classes integer
---@return nephos.Tensor codes float32, with a new last dimension that is 1 at each element's value
function Tensor:one_hot(classes)
  local index = self:reshape(self:size(), 1)
  local here = {device = self:device()}
  local codes = create.zeros({self:size(), classes}, here):scatter_add(2, index, create.ones(index:shape(), here))
  local shape = self:shape()
  shape[#shape + 1] = classes
  return codes:reshape(shape)
end

local meta = native.tensor_metatable

function meta.__index(x, key)
  local method = Tensor[key]
  if method ~= nil then return method end
  if type(key) == "number" then return Tensor.select(x, 1, key) end
  if type(key) == "string" then return nil end
  check.that(native.is_tensor(key), "a tensor's key is a position, a mask or a tensor of positions, not %s",
    check.show(key))
  if key:dtype() == "bool" then return x:masked_select(key) end
  local shape, own = key:shape(), x:shape()
  return gather(x, 1, key:flatten()):reshape(table.move(own, 2, #own, #shape + 1, shape))
end

function meta.__newindex(x, key, values)
  if type(key) == "number" then return x:select(1, key):set(values) end
  check.that(native.is_tensor(key) and key:dtype() == "bool" and not native.is_tensor(values),
    "a tensor takes x[position] = values and x[mask] = number, not the key %s", check.show(key))
  while key:rank() < x:rank() do key = key:unsqueeze(-1) end
  x:set(x:masked_fill(key, values))
end

function meta.__len(x)
  return x:size(1)
end
