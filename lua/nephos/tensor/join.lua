local autograd = require "nephos.autograd"
local check = require "nephos.check"
local native = require "nephos.native"

local join = {}

-- Lua passes arguments on its stack, and recording them takes time that grows with their square.
local MOST_AT_ONCE = 200

local cat = autograd.operation{
  name = "cat",
  forward = function(context, dim, ...)
    local parts, sizes, total = {...}, {}, 0
    local shape, model = parts[1]:shape(), parts[1]
    for i, part in ipairs(parts) do
      check.that(part:device() == parts[1]:device(), "cannot join tensors on both %s and %s; move them with :to()",
        parts[1]:device(), part:device())
      local own = part:shape()
      own[dim] = own[dim] and shape[dim]
      check.that(table.concat(own, "x") == table.concat(shape, "x"), "cannot join %s to %s along dimension %d",
        table.concat(part:shape(), "x"), table.concat(shape, "x"), dim)
      sizes[i], total = part:size(dim), total + part:size(dim)
      if part:dtype() ~= model:dtype() then
        model = native.maximum(native.empty({0}, model:dtype()), native.empty({0}, part:dtype()))
      end
    end
    shape[dim] = total
    local joined, first = native.empty(shape, model:dtype(), parts[1]:device()), 1
    for i, part in ipairs(parts) do
      native.assign(native.slice(joined, dim, first, sizes[i], 1), part)
      first = first + sizes[i]
    end
    context:save(dim, sizes)
    return joined
  end,
  backward = function(context, gradient)
    local dim, sizes = context:saved()
    local gradients, first = {}, 1
    for i, size in ipairs(sizes) do gradients[i], first = native.slice(gradient, dim, first, size, 1), first + size end
    return nil, table.unpack(gradients)
  end,
}

---@param parts any
local function check_parts(parts)
  check.that(type(parts) == "table" and #parts > 0, "expected a list of one or more tensors, got %s", check.show(parts))
  for i = 1, #parts do check.tensor(parts[i], "each part") end
end

---Joins tensors along a dimension that they have.
---@param parts nephos.Tensor[]
---@param dim? integer 1
---@return nephos.Tensor
function join.cat(parts, dim)
  check_parts(parts)
  dim = native.dimension(parts[1], dim or 1)
  local groups = {}
  for first = 1, #parts, MOST_AT_ONCE do
    groups[#groups + 1] = cat(dim, table.unpack(parts, first, math.min(first + MOST_AT_ONCE - 1, #parts)))
  end
  return #groups == 1 and groups[1] or join.cat(groups, dim)
end

---Joins tensors of one shape along a new dimension.
---@param parts nephos.Tensor[]
---@param dim? integer 1
---@return nephos.Tensor
function join.stack(parts, dim)
  check_parts(parts)
  local scope <close> = native.scope()
  local raised = {}
  for i, part in ipairs(parts) do raised[i] = part:unsqueeze(dim or 1) end
  return scope:keep(join.cat(raised, dim))
end

return join
