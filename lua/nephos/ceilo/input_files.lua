-- The files that a step is to read, and the table of stations that goes with them. Raises outside failures.
local digest = require "nephos.digest"
local failure = require "nephos.failure"
local files = require "nephos.files"
local native = require "nephos.native"
local options = require "nephos.ceilo.options"
local stations = require "nephos.ceilo.stations"
local store = require "nephos.ceilo.store"

local input_files = {}

---@class nephos.InputFiles
---@field paths string[] as they were given
---@field found nephos.FoundFile[]
---@field problems string[] what could not even be listed
---@field stations? nephos.Stations

---Stored slices and the table itself may lie among the instrument's files, and are passed over.
---@param inputs nephos.Inputs
---@param table_path string|false|nil of the stations
---@param excluded? string a folder of outputs, which is not searched
---@return nephos.InputFiles
function input_files.find(inputs, table_path, excluded)
  local paths, table_of_stations = options.inputs(inputs), table_path and stations.read(table_path) or nil
  local listed, problems = files.find(paths, excluded)
  local found, sliced, table_name = {}, nil, table_path and select(2, files.split(table_path))
  for _, file in ipairs(listed) do
    local is_table = table_path and select(2, files.split(file.path)) == table_name
      and native.real_path(file.path) == native.real_path(table_path)
    if file.path:find("%.h5$") and store.is_index(file.path) then
      sliced = file.path
    elseif not is_table then
      found[#found + 1] = file
    end
  end
  if sliced and #found == 0 then failure.raise("%s is already sliced; give it to `nephos ceilo train`", sliced) end
  return {paths = paths, found = found, problems = problems, stations = table_of_stations}
end

---Names the files by their paths, sizes and times, so that unchanged input need not be read again. The folders count,
---because they can decide a file's station.
---@param inputs nephos.InputFiles
---@return string
function input_files.stamp(inputs)
  local lines, real_folders = {}, {}
  for i, file in ipairs(inputs.found) do
    local folder, name = files.split(file.path)
    real_folders[folder] = real_folders[folder] or native.real_path(folder)
    lines[i] = ("%s/%s %d %d"):format(real_folders[folder], name, file.size, file.modified)
  end
  table.sort(lines)
  return digest(table.concat(lines, "\n") .. (inputs.stations and inputs.stations.digest or ""))
end

return input_files
