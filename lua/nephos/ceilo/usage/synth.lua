local check = require "nephos.check"

---@type nephos.StepUsage
return {
  summary = "Generate netCDF days whose weather is known.",
  example = "nephos ceilo synth -o days --sites 6 --days 50",
  arguments = {},
  output = {argname = "DIR", help = "The folder for the files."},
  options = {"sites", "days", "years", "seed", "force", "quiet"},
  specs = {
    sites = {kind = "integer", default = 4, check = check.integer_in(1, 9999), help = "How many stations"},
    days = {kind = "integer", default = 24, check = check.integer_in(1, 36500),
      help = "Days for each station, spread over the years"},
    years = {kind = "integer", default = 3, check = check.integer_in(1, 100), help = "How many years, from 2020"},
  },
}
