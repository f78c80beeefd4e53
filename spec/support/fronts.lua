-- Follows the generated front, and compares the result with its true times.
local nephos = require "nephos"
local truth = require "spec.support.truth"

local fronts = {}

-- The Unix time at which the front reaches a station, if it does on that day.
function fronts.arrival(days, station, midnight)
  for minute, kind in ipairs(truth.minutes(days, station, midnight)) do
    if truth.KINDS[kind] == "front" then return midnight + 60 * (minute - 1) end
  end
  return nil
end

function fronts.follow(run, station, time, options)
  options = options or {}
  options.station, options.time, options.hours = station, os.date("!%F %R", time), options.hours or 13
  return assert(nephos.ceilo.similar(run, options))
end

-- Gives the summary, and for each station that was found, by how many minutes its delay is wrong.
function fronts.errors(run, days, station, midnight, hours_in)
  local own, errors = fronts.arrival(days, station, midnight), {}
  local summary = fronts.follow(run, station, own + math.floor(3600 * hours_in))
  for i, row in ipairs(summary.slices or {}) do
    errors[i] = 60 * row.delay_hours - (fronts.arrival(days, row.station, midnight) - own) / 60
  end
  return summary, errors
end

return fronts
