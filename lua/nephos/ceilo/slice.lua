-- The step from instrument files to stored slices.
local options = require "nephos.ceilo.options"
local slicing = require "nephos.ceilo.store.slicing"
local store = require "nephos.ceilo.store"

---@param inputs nephos.Inputs
---@param given nephos.CeiloOptions
---@return nephos.SliceSummary
return function(inputs, given)
  local resolved = options.resolve("slice", given)
  return slicing{inputs = inputs, path = resolved.output, settings = options.slice_settings(resolved),
    stations = resolved.stations, outputs = {store.folder_of(resolved.output)}, force = resolved.force,
    quiet = resolved.quiet}
end
