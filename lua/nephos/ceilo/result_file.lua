-- What a model made of one store's days, kept so that nothing needs to run it again. Raises outside failures.
local failure = require "nephos.failure"
local grid = require "nephos.ceilo.grid"
local stored_format = require "nephos.stored_format"
local tensor = require "nephos.tensor"

local result_file = {}

local FORMAT = stored_format.define("nephos results", 1)

local EMBEDDING_UNIT = 32767

---The large columns, which are read only when wanted, and what each has a row for.
result_file.BULK = {descriptors = "slices", embeddings = "slices", measured = "days"}

---@class nephos.Results: nephos.DayTable
---@field path string
---@field model string the digest in model.h5
---@field fingerprint string the model's
---@field state string a digest of the model and the days
---@field store string the path of the days' index; relative to this file's folder if it is there
---@field settings table the model's
---@field summary table the store's

---@param path string
---@return boolean
function result_file.may_replace(path)
  return FORMAT:may_replace(path)
end

---@param path string
---@return nephos.Results
function result_file.read(path)
  local results = FORMAT:read(path, {without = "bulk"})
  results.path = path
  return results
end

---@param path string
---@param results table
function result_file.write(path, results)
  FORMAT:write(path, results)
end

---@param results nephos.Results
---@param name string
---@param first? integer
---@param count? integer
---@return nephos.Tensor packed
function result_file.read_bulk(results, name, first, count)
  local values = FORMAT:read(results.path, {dataset = "bulk/" .. name, first = first, count = count})
  if FORMAT:read(results.path, {attributes_only = true}).state ~= results.state then
    failure.raise("%s was renewed while it was being read; run this again", results.path)
  end
  return values
end

---@param rows nephos.Tensor of unit length
---@return nephos.Tensor packed
function result_file.pack_embeddings(rows)
  return (rows:to("float32") * EMBEDDING_UNIT):round():to("int16")
end

---@param packed nephos.Tensor
---@return nephos.Tensor rows float32
function result_file.unpack_embeddings(packed)
  return packed * (1 / EMBEDDING_UNIT)
end

local function bits()
  return tensor.tensor({128, 64, 32, 16, 8, 4, 2, 1}, {dtype = "uint8"})
end

---@param measured nephos.Tensor bool, days x minutes
---@return nephos.Tensor packed eight minutes to a byte, the first in its highest bit
function result_file.pack_minutes(measured)
  return (measured:reshape(#measured, grid.MINUTES // 8, 8) * bits()):sum(3):to("uint8")
end

---@param packed nephos.Tensor
---@return nephos.Tensor measured
function result_file.unpack_minutes(packed)
  local of_byte = (tensor.range(0, 255):unsqueeze(2) // bits() % 2):gt(0)
  return of_byte[packed:flatten():to("int32") + 1]:reshape(#packed, grid.MINUTES)
end

return result_file
