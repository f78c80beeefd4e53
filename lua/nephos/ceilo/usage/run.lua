local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Slice, train, assign and report. Running it again resumes it, and takes in new days.",
  example = "nephos ceilo run archive/ -o out",
  arguments = {shared.INPUTS},
  output = {argname = "DIR", help = "The folder for all results."},
  options = {"stations", "limits", "colours", "preset", "experiment", "clusters", "epochs", "batch", "seed", "device",
    "features", "force", "quiet"},
  resumes = true,
  shares = true,
}
