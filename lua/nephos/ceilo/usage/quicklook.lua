local check = require "nephos.check"
local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Draw days on time and height axes.",
  example = "nephos ceilo quicklook day.nc -o day.png",
  arguments = {shared.INPUTS_OR_SLICES},
  output = {argname = "FILE.png|DIR", help = "A picture for one day, or a folder for any number."},
  options = {"stations", "limits", "colours", "preset", "station", "date", "force", "quiet"},
  specs = {
    station = {kind = "text", argname = "ID", check = check.text, help = "Only this station"},
    date = {kind = "text", argname = "YYYY-MM-DD", help = "Only this day", check = function(value)
      check.that(tostring(value):find("^%d%d%d%d%-%d%d%-%d%d$"), "date must be YYYY-MM-DD")
    end},
  },
}
