-- RUN DAYS: follows the front of the first day from every station, and other weather on the other days.
local catalogue = require "nephos.ceilo.catalogue"
local cjson = require "cjson"
local fronts = require "spec.support.fronts"
local slice_search = require "nephos.ceilo.search.slice_search"

local run, days = arg[1], arg[2]
local archive, results = catalogue.open(run), {followed = {}, others = 0, false_fronts = 0}
local midnights = archive.days.midnight:totable()
for row, number in ipairs(archive.days.station:totable()) do
  local station, midnight = archive.stations[number].name, midnights[row]
  local is_front = fronts.arrival(days, station, midnight)
  for _, hours in ipairs(is_front and {0.5, 2, 3.5} or {}) do
    local summary, errors = fronts.errors(run, days, station, midnight, hours)
    table.insert(results.followed, {motion = summary.motion, errors = errors, stations = #archive.stations - 1})
  end
  for _, hours in ipairs(is_front and {} or {5, 15}) do
    if slice_search.at_time(archive, station, midnight + 3600 * hours) then
      local summary = fronts.follow(run, station, midnight + 3600 * hours)
      results.others, results.false_fronts = results.others + 1, results.false_fronts + (summary.motion and 1 or 0)
    end
  end
end
print(cjson.encode(results))
