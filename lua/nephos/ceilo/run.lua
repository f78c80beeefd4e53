-- All the steps, into one folder. Each takes up what an earlier, identical run has finished.
local assignments = require "nephos.ceilo.assignments"
local files = require "nephos.files"
local input_files = require "nephos.ceilo.input_files"
local options = require "nephos.ceilo.options"
local results = require "nephos.ceilo.results"
local run_folder = require "nephos.ceilo.run_folder"
local slicing = require "nephos.ceilo.slicing"
local trained = require "nephos.ceilo.trained"
local training = require "nephos.ceilo.training"

---@param inputs nephos.Inputs
---@param given nephos.CeiloOptions
---@return table summary
return function(inputs, given)
  local resolved = options.resolve("run", given)
  local folder, paths = resolved.output, run_folder.paths(resolved.output)
  local chosen = training.experiment(resolved)
  local found = input_files.find(inputs, resolved.stations, folder) -- a mistyped input should leave no folder behind
  local _ <close> = files.lock_folder(folder)
  files.remove_partial(folder)
  run_folder.check(folder, resolved.force)
  assignments.check_features_path(resolved.features, resolved.force, paths.model)

  ---@type table
  local summary = slicing(found, paths.slices, resolved)
  for name, value in pairs(training.run(chosen, paths.slices, resolved)) do summary[name] = value end
  -- Training removes outdated assignments, so any that remain are this model's, perhaps with the user's edits.
  local wanted = {report = paths.report, csv = not files.kind(paths.assignments) and paths.assignments,
    features = resolved.features}
  summary.clusters_used = results(trained.load(folder, resolved), paths.slices, wanted, resolved.quiet).clusters_used
  summary.assignments, summary.report, summary.features = paths.assignments, paths.report, resolved.features or nil
  return summary
end
