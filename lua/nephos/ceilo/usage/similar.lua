local check = require "nephos.check"
local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Find the slices most like one, follow it from station to station, or list the most unusual.",
  example = "nephos ceilo similar out --station 06610 --time 2024-07-01T14:30 --picture like.png",
  arguments = {shared.MODEL},
  output = {argname = "FILE.csv", help = "Also write the table; or the picture, if it ends in .png.", optional = true},
  options = {"station", "time", "end", "hours", "km", "unusual", "count", "picture", "force", "quiet"},
  describe = function(summary) return require("nephos.ceilo.similar.words").describe(summary) end,
  specs = {
    station = {kind = "text", argname = "ID", check = check.text,
      help = "The station of the slice, or a part of its name (default: with --unusual, all)"},
    time = {kind = "text", argname = "TIME", check = check.text,
      help = "A time in the slice, in UTC (default: none, which only --unusual allows)"},
    ["end"] = {kind = "text", argname = "TIME", check = check.text,
      help = "The slice's end, if --time is its start (default: the shortest slice at that time)"},
    hours = {kind = "number", check = function(value) check.number(value, "hours", 0.1, 240) end,
      help = "Follow the event: find when each other station saw it, up to N hours before or after (default: search "
        .. "all times)"},
    km = {kind = "number", check = function(value) check.number(value, "km", 0, 40000) end,
      help = "Only stations within this distance (default: all)"},
    unusual = {kind = "flag", help = "List the slices least like the training data"},
    count = {kind = "integer", check = check.integer_in(1, 10000),
      help = "How many slices (default: 15; with --hours, one for each station)"},
    picture = {kind = "text", argname = "FILE.png", check = check.text,
      help = "Also draw the slices, and with --hours or --km a map"},
  },
}
