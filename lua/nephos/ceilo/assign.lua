-- The step from a model and any days to assignments.
local archive = require "nephos.ceilo.archive"
local assignments = require "nephos.ceilo.assignments"
local block = require "nephos.ceilo.block"
local check = require "nephos.check"
local input_files = require "nephos.ceilo.input_files"
local options = require "nephos.ceilo.options"
local overwrite = require "nephos.overwrite"
local run_folder = require "nephos.ceilo.run_folder"
local store = require "nephos.ceilo.store"
local trained = require "nephos.ceilo.trained"

---@param folder string
---@param inputs nephos.Inputs instrument files and folders, or one file of stored slices
---@param given nephos.CeiloOptions
---@return table summary
return function(folder, inputs, given)
  local resolved, paths = options.resolve("assign", given), options.inputs(inputs)
  check.that(resolved.features ~= resolved.output, "the features and the assignments need different files")
  overwrite.check(resolved.output, run_folder.is_assignments, resolved.force)
  assignments.check_features_path(resolved.features, resolved.force)
  local model = trained.load(check.type(folder, "string", "the model's folder"), resolved)
  if given.limits then model:check_preprocessing("--limits", resolved) end

  local summary
  local written = assignments.write(model, {csv = resolved.output, features = resolved.features}, function(add)
    if #paths == 1 and store.is_index(paths[1]) then
      check.that(not resolved.stations, "stored slices keep their own stations; give the instrument's files")
      local data = model:open_store(paths[1])
      summary = data.summary
      model:assign_store(data, {}, resolved.quiet, add)
    else
      local source = archive.scan(input_files.find(paths, resolved.stations, folder), resolved.quiet)
      summary = block.from_archive(source, model.settings, function(days) add(model:assign(days)) end)
    end
  end)
  summary.clusters, summary.clusters_used = model.settings.clusters, written.clusters_used
  summary.assignments, summary.features = resolved.output, resolved.features or nil
  summary.device = resolved.device
  return summary
end
