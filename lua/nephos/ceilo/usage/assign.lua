local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Give the slices of any days to a model's clusters. Running it again adds new and changed days.",
  example = "nephos ceilo assign out new-days/ -o new.csv",
  arguments = {shared.MODEL, shared.INPUTS_OR_SLICES},
  output = {argname = "FILE.csv", help = "The table to write."},
  options = {"stations", "experiment", "limits", "features", "apart", "device", "force", "quiet"},
  specs = {
    apart = {kind = "flag", help = "Keep these days beside the table, and out of the model's report"},
  },
  resumes = true,
  shares = true,
}
