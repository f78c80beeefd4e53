-- The step from stored slices to a model.
local check = require "nephos.check"
local files = require "nephos.files"
local options = require "nephos.ceilo.options"
local run_folder = require "nephos.ceilo.run_folder"
local training = require "nephos.ceilo.training"

---@param slices string
---@param given nephos.CeiloOptions
---@return table summary
return function(slices, given)
  local resolved = options.resolve("train", given)
  files.expect_file(check.type(slices, "string", "the path of the slices"))
  local chosen = training.experiment(resolved)
  local _ <close> = files.lock_folder(resolved.output)
  files.remove_partial(resolved.output)
  run_folder.check(resolved.output, resolved.force)
  return training.run(chosen, slices, resolved)
end
