-- Writes assignments as CSV, and learned features as HDF5. Raises outside failures.
local csv = require "nephos.csv"
local grid = require "nephos.ceilo.grid"
local hdf5 = require "nephos.hdf5"
local native = require "nephos.native"
local overwrite = require "nephos.overwrite"
local run_folder = require "nephos.ceilo.run_folder"
local stored_format = require "nephos.stored_format"
local tensor = require "nephos.tensor"

local assignments = {}

local FEATURES = stored_format.define("nephos features", 1)
local HEADER = {attributes_only = true}

---@param path string|false
---@param force boolean
---@param model_path? string features of this very model may be made again
function assignments.check_features_path(path, force, model_path)
  if not path then return end
  local old, model = hdf5.read(path, HEADER), model_path and hdf5.read(model_path, HEADER)
  local own = old and model and old.model == model.digest
  overwrite.check(path, function() return FEATURES:may_replace(path) end, force or own)
end

---@param model nephos.Trained
---@param paths {csv?: string|false, features?: string|false}
---@param produce fun(add: fun(assigned: nephos.Assigned))
---@return {slices: integer, clusters_used: integer}
function assignments.write(model, paths, produce)
  local summary, used = {slices = 0, clusters_used = 0}, {}
  local columns, features = {station = {}, start = {}, ["end"] = {}, cluster = {}, probability = {}}, {}

  local function gather(add_row)
    produce(function(assigned)
      local clusters, probabilities = assigned.clusters:totable(), assigned.probabilities:totable()
      for i, slice in ipairs(assigned.slices) do
        local cluster, probability = clusters[i], probabilities[i]
        add_row{slice.day.station, grid.iso_time(slice.start), grid.iso_time(slice.stop), cluster,
          ("%.4f"):format(probability)}
        summary.slices = summary.slices + 1
        if not used[cluster] then used[cluster], summary.clusters_used = true, summary.clusters_used + 1 end
        if paths.features then
          local row = summary.slices
          columns.station[row], columns.start[row], columns["end"][row] = slice.day.station, slice.start, slice.stop
          columns.cluster[row], columns.probability[row] = cluster, probability
        end
      end
      features[#features + 1] = paths.features and native.unscope(assigned.features:detach()) or nil
    end)
  end
  if paths.csv then csv.write(paths.csv, run_folder.ASSIGNMENT_COLUMNS, gather) else gather(function() end) end

  if paths.features then
    for name, dtype in pairs{start = "int64", ["end"] = "int64", cluster = "int32", probability = "float32"} do
      columns[name] = tensor.tensor(columns[name], {dtype = dtype})
    end
    columns.features, columns.settings, columns.model = tensor.cat(features), model.settings, model.stored.digest
    FEATURES:write(paths.features --[[@as string]], columns)
  end
  return summary
end

return assignments
