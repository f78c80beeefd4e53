local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Write the page that shows each cluster, from all assigned days and the current names.",
  example = "nephos ceilo report out",
  arguments = {shared.MODEL},
  output = {argname = "FILE.html", optional = true,
    help = "The page to write (default: DIR/report.html). Its numbers go into FILE.tables/ as CSV."},
  options = {"experiment", "force", "quiet"},
  describe = function(summary) return {"Report: " .. summary.report, "Tables: " .. summary.tables} end,
}
