-- The options of the ceilometer steps, described once for both Lua calls and the command.
local check = require "nephos.check"
local resolve_options = require "nephos.resolve_options"

local options = {}

---@class nephos.CeiloOptions
---@field output? string
---@field limits? number[]
---@field colours? string[]
---@field preset? "fast"|"paper"
---@field experiment? string
---@field clusters? integer
---@field epochs? integer
---@field batch? integer
---@field seed? integer
---@field device? string
---@field features? string
---@field slices? string
---@field stations? string
---@field station? string
---@field date? string
---@field sites? integer
---@field days? integer
---@field years? integer
---@field force? boolean
---@field quiet? boolean

local function between(low, high)
  return function(value, name) check.integer(value, name, low, high) end
end

local function limits(value)
  local low, high = table.unpack(type(value) == "table" and #value == 2 and value or {})
  check.that(type(low) == "number" and type(high) == "number" and low >= 1e-12 and high > low * 1.001 and high <= 0.1,
    "limits must be LOW,HIGH in m-1 sr-1, ascending, and from 1e-12 to 0.1, such as 1e-7,1e-4")
end

local function colours(value)
  local valid = type(value) == "table" and #value >= 2 and #value <= 255
  for i = 1, valid and #value or 0 do valid = valid and tostring(value[i]):find("^#?%x%x%x%x%x%x$") ~= nil end
  check.that(valid, "colours must be 2 to 255 RRGGBB values, such as ffffff,00a000,800000")
end

---@type table<string, nephos.OptionSpec>
options.specs = {
  limits = {kind = "numbers", argname = "LOW,HIGH", default = {1e-7, 1e-4}, check = limits,
    help = "The backscatter at the ends of the log scale, in m-1 sr-1"},
  colours = {kind = "texts", argname = "RRGGBB,...", check = colours,
    default = {"f4f8fb", "a9d6ea", "4fb868", "e9e04a", "f58b1f", "d3281c", "5a0010"},
    help = "The colour map in which days are segmented and shown"},
  preset = {kind = "text", argname = "fast|paper", default = "fast", help = "The recipe",
    check = function(value) check.choice({fast = true, paper = true}, value, "preset") end},
  experiment = {kind = "text", argname = "FILE.lua", check = check.text,
    help = "A Lua file that replaces parts of the preset"},
  clusters = {kind = "integer", check = between(2, 4096), help = "How many clusters (default: 32; paper: 128)"},
  epochs = {kind = "integer", check = between(1, 1000000),
    help = "Passes over the slices (default: enough for 200 steps; paper: 160)"},
  batch = {kind = "integer", check = between(2, 65536), help = "Slices in a step (default: 128)"},
  seed = {kind = "integer", default = 0, check = between(), help = "Names every random draw"},
  device = {kind = "text", argname = "auto|cpu|cuda", default = "auto", check = check.text, help = "Where to compute"},
  features = {kind = "text", argname = "FILE.h5", check = check.text,
    help = "Also write each slice's learned features"},
  slices = {kind = "text", argname = "FILE.h5", check = check.text,
    help = "The slices to show (default: those trained on)"},
  stations = {kind = "text", argname = "FILE.csv", check = check.text,
    help = "A table with any of the columns station, name, files, latitude, longitude, altitude, calibration, "
      .. "time zone, from and to"},
  station = {kind = "text", argname = "ID", check = check.text, help = "Only this station"},
  date = {kind = "text", argname = "YYYY-MM-DD", help = "Only this day",
    check = function(value) check.that(tostring(value):find("^%d%d%d%d%-%d%d%-%d%d$"), "date must be YYYY-MM-DD") end},
  sites = {kind = "integer", default = 4, check = between(1, 9999), help = "How many stations"},
  days = {kind = "integer", default = 24, check = between(1, 36500),
    help = "Days for each station, spread over the years"},
  years = {kind = "integer", default = 3, check = between(1, 100), help = "How many years, from 2020"},
  force = {kind = "flag", help = "Replace what Nephos computed before"},
  quiet = {kind = "flag", help = "Show no progress"},
}

---The options of each step, beside `output`.
options.of = {
  run = {"stations", "limits", "colours", "preset", "experiment", "clusters", "epochs", "batch", "seed", "device",
    "features", "force", "quiet"},
  slice = {"stations", "limits", "colours", "force", "quiet"},
  train = {"preset", "experiment", "clusters", "epochs", "batch", "seed", "device", "force", "quiet"},
  assign = {"stations", "experiment", "limits", "features", "device", "force", "quiet"},
  report = {"slices", "experiment", "device", "force", "quiet"},
  quicklook = {"stations", "limits", "colours", "station", "date", "force", "quiet"},
  inspect = {"stations", "quiet"},
  synth = {"sites", "days", "years", "seed", "force", "quiet"},
}

---Checks a step's options and fills in the defaults. One that has no default is false when absent.
---@param step string
---@param given? nephos.CeiloOptions
---@return table
function options.resolve(step, given)
  return resolve_options(given, options.of[step], options.specs, ({inspect = "none", report = "optional"})[step])
end

---@param inputs any
---@return string[]
function options.inputs(inputs)
  if type(inputs) == "string" then return {inputs} end
  check.that(type(inputs) == "table" and #inputs > 0, "the inputs must be a path or a list of paths, not %s",
    check.show(inputs))
  return inputs
end

return options
