local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Say what each file is, its span and calibration, and what is dropped and why.",
  example = "nephos ceilo inspect archive/ --stations stations.csv",
  arguments = {shared.INPUTS},
  options = {"stations", "quiet"},
}
