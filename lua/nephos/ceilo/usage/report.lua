local check = require "nephos.check"
local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Write the page that shows each cluster.",
  example = "nephos ceilo report out",
  arguments = {shared.MODEL},
  output = {argname = "FILE.html", help = "The page to write (default: DIR/report.html).", optional = true},
  options = {"slices", "experiment", "device", "force", "quiet"},
  specs = {
    slices = {kind = "text", argname = "FILE.h5", check = check.text,
      help = "The slices to show (default: those trained on)"},
  },
}
