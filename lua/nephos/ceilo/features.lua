-- The file of learned features, which is written as they come, as they may not fit in memory. Raises outside failures.
local day_table = require "nephos.ceilo.day_table"
local failure = require "nephos.failure"
local hdf5 = require "nephos.hdf5"
local overwrite = require "nephos.overwrite"
local stored_format = require "nephos.stored_format"

local features = {}

local FORMAT = stored_format.define("nephos features", 1)
local HEADER = {attributes_only = true}

---Features of this very model may be made again.
---@param path string|false
---@param force boolean
---@param model_path string
function features.check_path(path, force, model_path)
  if not path then return end
  local old, model = hdf5.read(path, HEADER), hdf5.read(model_path, HEADER)
  local own = old and model and old.model == model.digest
  overwrite.check(path, function() return FORMAT:may_replace(path) end, force or own)
end

---@param path string
---@param state string of the results
---@return boolean
function features.are_current(path, state)
  return (hdf5.read(path, HEADER) or {}).state == state
end

---@param path string
---@param header {model: string, settings: table, state: string}
---@param days nephos.DayTable
---@param produce fun(add: fun(columns: table<string, nephos.Tensor>)) gives the slices' rows, in order
function features.write(path, header, days, produce)
  local day, stations = day_table.days_of_slices(days.days.slices), {}
  for i, number in ipairs(days.days.station[day]:totable()) do stations[i] = days.texts.station[number] end
  local midnight, written = days.days.midnight[day], 0
  FORMAT:write(path, {model = header.model, settings = header.settings, state = header.state, station = stations,
    start = midnight + 60 * (days.slices.first - 1), ["end"] = midnight + 60 * days.slices.last}, function(file)
    produce(function(columns)
      for _, name in ipairs{"features", "cluster", "probability"} do
        failure.unwrap(file:write_rows(name, columns[name], written + 1, #day))
      end
      written = written + #columns.features
    end)
  end)
end

return features
