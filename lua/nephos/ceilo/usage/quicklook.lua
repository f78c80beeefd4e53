local check = require "nephos.check"
local typed_time = require "nephos.ceilo.search.typed_time"

---@param value any
local function date(value)
  local time = typed_time(tostring(value), "day_first")
  check.that(time and time == typed_time(tostring(value), "month_first"), "date must be YYYY-MM-DD")
end

---@type nephos.StepUsage
return {
  summary = "Draw days on time and height axes, with their segments, slices and classes if wanted.",
  example = "nephos ceilo quicklook day.nc --model out -o day.png",
  arguments = {{name = "INPUT", many = true,
    help = "Instrument files, folders to search, one FILE.h5 of slices, or a run's folder for its days and classes."}},
  output = {argname = "FILE.png|DIR", help = "A picture for one day, or a folder for any number."},
  options = {"station", "date", "segments", "model", "experiment", "stations", "limits", "colours", "preset", "force",
    "quiet"},
  specs = {
    station = {kind = "text", argname = "ID", check = check.text,
      help = "Only this station, or the one with this in its name (default: all)"},
    date = {kind = "text", argname = "YYYY-MM-DD", check = date, help = "Only this day (default: all)"},
    segments = {kind = "flag", help = "Outline the segments, and show the slices"},
    model = {kind = "text", argname = "DIR", check = check.text,
      help = "Show segments, slices, and the clusters, names and timeline of the model in this folder"},
  },
}
