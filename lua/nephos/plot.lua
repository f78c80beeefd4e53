-- Figures, drawn by gnuplot. Raises outside failures.
local failure = require "nephos.failure"
local files = require "nephos.files"
local image = require "nephos.image"
local native = require "nephos.native"

local plot = {}

---A string literal in which gnuplot substitutes and runs nothing.
---@param text string
---@return string
function plot.quote(text)
  -- gnuplot expands backquotes and macros before it parses a line, so they go as escapes, as does all but plain text.
  local function escaped(byte) return ("\\%03o"):format(byte:byte()) end
  return '"' .. text:gsub("%c", " "):gsub("[^%w .,:()/_\128-\255-]", escaped) .. '"'
end

local PREAMBLE = [[
set encoding utf8
set terminal pngcairo size %d,%d noenhanced font "sans,11"
set output %s
DATA = %s
]]

local Temporary = {__close = function(self) os.remove(self.path) end}

---@param bytes string
---@return {path: string}
local function temporary(bytes)
  local held = setmetatable({path = os.tmpname()}, Temporary)
  local file <close> = failure.unwrap(io.open(held.path, "wb"))
  failure.unwrap(file:write(bytes))
  failure.unwrap(file:flush())
  return held
end

---@param width integer
---@param height integer
---@param commands string in which the variable DATA names a file with the raw elements of `data`
---@param data nephos.Tensor
---@return nephos.Tensor picture
function plot.draw(width, height, commands, data)
  local values <close> = temporary(native.to_bytes(data))
  local result <close> = temporary("")
  local script <close> = temporary(PREAMBLE:format(width, height, plot.quote(result.path), plot.quote(values.path))
    .. commands)
  -- os.tmpname gives only letters, digits and slashes, which the shell leaves alone.
  local process = failure.unwrap(io.popen("gnuplot --default-settings " .. script.path .. " 2>&1"))
  local said = process:read("a")
  if not process:close() or files.read(result.path, 1) == "" then
    failure.raise("gnuplot, which draws figures, failed or is not installed: %s", (said:gsub("%s+", " ")))
  end
  return (failure.unwrap(image.read(result.path)))
end

return plot
