local check = require "nephos.check"

local KINDS = "fog|rain|low_cloud|middle_cloud|high_cloud"

---@param choices string separated by bars
local function one_of(choices)
  local set = {}
  for choice in choices:gmatch("[^|]+") do set[choice] = true end
  return function(value, name) check.choice(set, value, name) end
end

local function number_in(low, high)
  return function(value, name) check.number(value, name, low, high) end
end

---@type nephos.StepUsage
return {
  summary = "Generate netCDF days whose weather is known.",
  example = "nephos ceilo synth -o days --sites 6 --days 50",
  arguments = {},
  output = {argname = "DIR", help = "The folder for the files."},
  options = {"sites", "days", "years", "season", "trend", "slope", "swap", "drift", "outages", "without", "front",
    "seed", "force", "quiet"},
  specs = {
    sites = {kind = "integer", default = 4, check = check.integer_in(1, 9999), help = "How many stations"},
    days = {kind = "integer", default = 24, check = check.integer_in(1, 36500),
      help = "Days for each station, spread over the years"},
    years = {kind = "integer", default = 3, check = check.integer_in(1, 100), help = "How many years, from 2020"},
    season = {kind = "text", argname = "KIND", default = "fog", check = one_of(KINDS .. "|none"),
      help = "The weather that is commonest in January: " .. KINDS .. "|none"},
    trend = {kind = "text", argname = "KIND", default = "none", check = one_of(KINDS .. "|none"),
      help = "The weather whose share changes over the years"},
    slope = {kind = "number", default = 3, check = number_in(-50, 50),
      help = "That trend, in percentage points a year"},
    swap = {kind = "number", argname = "GAIN", check = number_in(0.001, 1000),
      help = "Replace each instrument midway by a noisier one, with this many times its gain (default: none)"},
    drift = {kind = "number", argname = "SHARE", default = 0, check = number_in(-0.5, 1),
      help = "How much every gain grows in a year, such as 0.1"},
    outages = {kind = "flag",
      help = "Every second station joins halfway, and is rainier; the others lose a sixth of the record"},
    without = {kind = "text", argname = "KIND", check = one_of(KINDS),
      help = "Weather that never occurs (default: none)"},
    front = {kind = "integer", argname = "N", check = check.integer_in(1, 36500),
      help = "On the Nth day, a front crosses the stations from the west at 50 km/h (default: none)"},
  },
}
