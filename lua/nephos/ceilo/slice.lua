-- The step from instrument files to stored slices.
local input_files = require "nephos.ceilo.input_files"
local options = require "nephos.ceilo.options"
local slicing = require "nephos.ceilo.slicing"

---@param inputs nephos.Inputs
---@param given nephos.CeiloOptions
---@return nephos.SliceSummary
return function(inputs, given)
  local resolved = options.resolve("slice", given)
  return slicing(input_files.find(inputs, resolved.stations, resolved.output .. ".days"), resolved.output, resolved)
end
