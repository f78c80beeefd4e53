-- The true weather of generated days, by station ("0-0-0-SYN0001-A") and Unix time.
local nephos = require "nephos"
local synth_day = require "nephos.ceilo.synth.day"

local truth = {KINDS = synth_day.WEATHER}

local days = {}

-- A list of the day's 1440 places in KINDS, with 0 where nothing was measured.
function truth.minutes(folder, station, midnight)
  local path = ("%s/L2_%s_A%s.nc"):format(folder, station:sub(1, -3), os.date("!%Y%m%d", midnight))
  if days[path] then return days[path] end
  local file <close> = assert(nephos.netcdf.open(path, {again = true}))
  local minutes, kinds = nephos.zeros({1440}, {dtype = "int8"}):totable(), file:read("true_weather"):totable()
  for profile, start in ipairs(file:read("start_time"):totable()) do
    local before = math.floor(start * 1440 - midnight / 60 + 0.5)
    for minute = 1, synth_day.STEP_SECONDS // 60 do minutes[before + minute] = math.tointeger(kinds[profile]) end
  end
  days[path] = minutes
  return minutes
end

-- The commonest kind from `start` to before `stop`, and its share of the measured minutes.
function truth.weather(folder, station, start, stop)
  local counts, total, best = {}, 0, nil
  for time = start, stop - 1, 60 do
    local kind = truth.KINDS[truth.minutes(folder, station, time - time % 86400)[time % 86400 // 60 + 1]]
    if kind then
      counts[kind], total = (counts[kind] or 0) + 1, total + 1
      if counts[kind] > (counts[best] or 0) then best = kind end
    end
  end
  return best, best and counts[best] / total
end

return truth
