-- The step from stored slices to a model, and its results for them.
local check = require "nephos.check"
local files = require "nephos.files"
local options = require "nephos.ceilo.options"
local ranks = require "nephos.ranks"
local results = require "nephos.ceilo.results"
local training = require "nephos.ceilo.model.training"

---@param slices string
---@param given nephos.CeiloOptions
---@return table summary
return function(slices, given)
  local resolved = options.resolve("train", given)
  files.expect_file(check.type(slices, "string", "the path of the slices"))
  local chosen = training.experiment(resolved)
  local _ <close> = ranks.lock_folder(resolved.output)
  results.check_folder(resolved.output, resolved.force)
  return results.train_and_assign(chosen, slices, resolved)
end
