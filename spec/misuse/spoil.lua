-- Wrong values: some that are wrong anywhere, and some that are only just wrong, being made from a right one.
local native = require "nephos.native"
local nephos = require "nephos"

local spoil = {}

local DTYPES = {"bool", "uint8", "int8", "uint16", "int16", "int32", "int64", "bfloat16", "float32", "float64"}
local NUMBERS = {0, 1, -1, 2, 3, 9, -7, 0.5, -0.5, 1e-300, 1e300, -1e300, 0 / 0, math.huge, -math.huge, 1 << 31,
  (1 << 31) - 1, (1 << 32) + 1, 1 << 62, math.maxinteger, math.mininteger}
-- Any of these may be taken for a path, so none leads out of the current folder.
local TEXTS = {"", "x", "cpu", "float64", "int8", "bool", "a\0b", "\255\254", "%s%n", ("long"):rep(2000)}

local function pick(list) return list[math.random(#list)] end

local function is_plain(value) return type(value) == "table" and not getmetatable(value) end

local function is_usable(value) return nephos.is_tensor(value) and not native.is_released(value) end

-- Shares nothing with `value` but its objects and functions.
function spoil.copy(value, depth)
  if is_usable(value) then return native.unscope(native.convert(value)) end
  if not is_plain(value) or (depth or 0) > 5 then return value end
  local copy = {}
  for key, item in pairs(value) do copy[key] = spoil.copy(item, (depth or 0) + 1) end
  return copy
end

local function released()
  local x = nephos.ones{2, 2}
  x:release()
  return x
end

local function filled(shape, dtype) return (nephos.rand(shape) * 3):to(dtype) end

local function any_tensor()
  local shape = {}
  for axis = 1, math.random(0, 5) do shape[axis] = pick{0, 1, 1, 2, 3, 3, 4, 5} end
  return filled(shape, math.random(2) == 1 and "float32" or pick(DTYPES))
end

local function any_list()
  local list = {}
  for i = 1, math.random(0, 9) do list[i] = math.random(3) > 1 and math.random(0, 4) or pick(NUMBERS) end
  return list
end

local ANY = {
  function() return nil end, function() return math.random(2) == 1 end, function() return pick(NUMBERS) end,
  function() return math.random(-1, 4) end, function() return pick(TEXTS) end, any_tensor, any_tensor, any_list,
  released, function() return {} end, function() return {any_tensor(), any_tensor()} end,
  function() return type end, function() return error end, function() return coroutine.create(type) end,
  function() return io.stdin end,
  function()
    local ring = {}
    ring[1] = ring
    return ring
  end,
  function()
    local scope <close> = nephos.scope()
    return scope
  end,
}

function spoil.any() return pick(ANY)() end

local function with_side(x, change)
  local shape = x:shape()
  local axis = math.random(math.max(#shape, 1))
  shape[axis] = math.max(change(shape[axis] or 1), 0)
  return shape
end

local TENSORS = {
  function(x) return x:to(pick(DTYPES)) end,
  function(x) return filled(with_side(x, function(side) return side + pick{-1, 1, 17} end), x:dtype()) end,
  function(x) return filled(with_side(x, function() return math.random(0, 1) end), x:dtype()) end,
  function(x) return x:rank() < 8 and x:unsqueeze(1) or x end,
  function(x) return x:rank() > 0 and #x > 0 and x[1] or x end,
  function(x) return x:rank() > 0 and x:flip(math.random(x:rank())) or x end,
  function(x) return x:rank() > 1 and x:transpose():contiguous():transpose() or x end,
  function(x) return filled({}, x:dtype()):expand(x:shape()) end,
  function(x) return nephos.tensor(pick(NUMBERS), {dtype = "float64"}):expand(x:shape()):to(x:dtype()):contiguous() end,
  function(x) return nephos.where(nephos.rand(x:shape()):lt(0.2), pick(NUMBERS) + 0.0, x):to(x:dtype()) end,
  released,
}

local function sorted_keys(keyed)
  local keys = {}
  for key in pairs(keyed) do keys[#keys + 1] = (type(key) == "string" or type(key) == "number") and key or nil end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  return keys
end
spoil.sorted_keys = sorted_keys

local function near(value, depth)
  if is_usable(value) then return pick(TENSORS)(value) end
  if type(value) == "number" then return pick{pick(NUMBERS), pick(NUMBERS), value + 1, value - 1, -value, value * 3} end
  if type(value) == "string" then return pick(TEXTS) end
  if type(value) == "boolean" then return not value end
  if is_plain(value) and depth < 5 then return spoil.one_of(value, depth + 1) end
  return spoil.any()
end

-- Changes one entry of a table, which may become another name for its neighbour. Gives the table.
function spoil.one_of(values, depth)
  local keys, way = sorted_keys(values), math.random(10)
  local key = keys[1] and pick(keys) or 1
  if way == 1 then
    values[#values + 1] = spoil.any()
  elseif way == 2 and keys[1] then
    values[key] = values[pick(keys)]
  else
    values[key] = (way == 3 and spoil.any or near)(values[key], depth or 0)
  end
  return values
end

function spoil.describe(value, depth)
  if is_usable(value) then
    local layout = native.is_contiguous(value) and "" or " strided"
    return ("%s[%s]%s"):format(value:dtype(), table.concat(value:shape(), "x"), layout)
  end
  if nephos.is_tensor(value) then return "released" end
  if type(value) == "string" then return ("%q"):format(value:sub(1, 30)) end
  if type(value) == "number" or type(value) == "boolean" then return tostring(value) end
  if not is_plain(value) or (depth or 0) > 2 then return type(value) end
  local parts = {}
  for i, key in ipairs(sorted_keys(value)) do
    parts[i] = i <= 24 and key .. "=" .. spoil.describe(value[key], (depth or 0) + 1) or nil
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

return spoil
