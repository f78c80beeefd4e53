-- Plain Lua data and tensors as the bytes that cross ranks. Nothing in them is ever run.
local check = require "nephos.check"
local native = require "nephos.native"
require "nephos.tensor"

local message = {}

local MOST_DEPTH = 100
local FORMATS = {integer = "j", float = "n", string = "s8"}
local TAGS = {integer = "i", float = "f", string = "s"}
local FORMAT_OF_TAG = {i = FORMATS.integer, f = FORMATS.float, s = FORMATS.string}

---@param value any
---@param parts string[]
---@param depth integer
local function put(value, parts, depth)
  local kind = math.type(value) or type(value)
  if TAGS[kind] then
    parts[#parts + 1] = string.pack("c1" .. FORMATS[kind], TAGS[kind], value)
  elseif kind == "nil" or kind == "boolean" then
    parts[#parts + 1] = value and "+" or value == false and "-" or "."
  elseif native.is_tensor(value) then
    parts[#parts + 1] = string.pack("c1zzs8", "T", value:dtype(), value:device(), native.to_bytes(value))
    put(value:shape(), parts, depth)
  else
    check.that(kind == "table" and not getmetatable(value), "only plain data and tensors can cross ranks, not %s",
      kind == "table" and "a table with a metatable" or "a " .. kind)
    check.that(depth < MOST_DEPTH, "a table that holds itself, or is over %d deep, cannot cross ranks", MOST_DEPTH)
    parts[#parts + 1] = "{"
    for key, entry in pairs(value) do
      put(key, parts, depth + 1)
      put(entry, parts, depth + 1)
    end
    parts[#parts + 1] = "." -- no key is nil
  end
end

---@param bytes string
---@param at integer
---@return any value
---@return integer after
local function take(bytes, at)
  local tag = bytes:sub(at, at)
  if FORMAT_OF_TAG[tag] then return string.unpack(FORMAT_OF_TAG[tag], bytes, at + 1) end
  if tag == "." then return nil, at + 1 end
  if tag == "+" or tag == "-" then return tag == "+", at + 1 end
  if tag == "T" then
    local dtype, device, raw, shape_at = string.unpack("zzs8", bytes, at + 1)
    local scope <close> = native.scope()
    local shape, after = take(bytes, shape_at)
    local values = native.from_bytes(raw, dtype == "bool" and "uint8" or dtype):to(dtype)
    return scope:keep(values:reshape(shape):to(device)), after
  end
  check.that(tag == "{", "a message from another rank is damaged; every rank must make the same calls")
  local entries = {}
  local key
  key, at = take(bytes, at + 1)
  while key ~= nil do
    entries[key], at = take(bytes, at)
    key, at = take(bytes, at)
  end
  return entries, at
end

---@param value any
---@return string bytes
function message.encode(value)
  local parts = {}
  put(value, parts, 0)
  return table.concat(parts)
end

---@param bytes string
---@return any value
function message.decode(bytes)
  return (take(bytes, 1))
end

return message
