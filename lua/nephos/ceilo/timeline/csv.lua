-- A timeline as CSV, with a row for each unbroken spell. Raises outside failures.
local csv = require "nephos.csv"
local files = require "nephos.files"
local grid = require "nephos.ceilo.grid"
local native = require "nephos.native"
local timeline_runs = require "nephos.ceilo.timeline.runs"

local timeline_csv = {}

local HEADER = csv.line{"station", "start", "end", "status", "cluster", "name", "provisional"}
local STATUS = {[timeline_runs.NO_DATA] = ",no data,,", [timeline_runs.UNKNOWN] = ",unknown,,"}
local ROWS_AT_ONCE = 16384

---@param path string
---@return boolean
function timeline_csv.is_ours(path)
  return files.read(path, #HEADER) == HEADER
end

---Millions of rows are made of a few thousand texts, so each is formatted once.
---@param make fun(key: integer): string
---@return table<integer, string>
local function remembered(make)
  return setmetatable({}, {__index = function(texts, key)
    texts[key] = make(key)
    return texts[key]
  end})
end

---@param path string
---@param line nephos.Timeline
function timeline_csv.write(path, line)
  local _ <close> = native.scope()
  local runs, time = line.runs, grid.iso_time_writer()
  local spells = timeline_runs.joined(runs, {cluster = runs.cluster, name = runs.name, provisional = runs.provisional})
  local stations = remembered(function(station) return csv.cell(line.stations[station].name) end)
  local classes = remembered(function(cluster) return STATUS[cluster] or (",classified,%d,"):format(cluster) end)
  local names = remembered(function(name) return name > 0 and csv.cell(line.names[name]) or "" end)

  files.write(path, function(put)
    put(HEADER)
    for first = 1, #spells.start, ROWS_AT_ONCE do
      local _ <close> = native.scope()
      local part, rows = {}, {}
      for key, column in pairs(spells) do
        part[key] = column:slice(1, first, math.min(first + ROWS_AT_ONCE - 1, #column)):totable()
      end
      for i, start in ipairs(part.start) do
        rows[i] = stations[part.station[i]] .. "," .. time(start) .. "," .. time(part.stop[i])
          .. classes[part.cluster[i]] .. names[part.name[i]] .. (part.provisional[i] and ",true\n" or ",false\n")
      end
      put(table.concat(rows))
    end
  end)
end

return timeline_csv
