local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Give the slices of any days to a model's clusters.",
  example = "nephos ceilo assign out new-days/ -o new.csv",
  arguments = {shared.MODEL, shared.INPUTS_OR_SLICES},
  output = {argname = "FILE.csv", help = "The table to write."},
  options = {"stations", "experiment", "limits", "features", "device", "force", "quiet"},
}
