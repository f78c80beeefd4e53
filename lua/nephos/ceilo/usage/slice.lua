local shared = require "nephos.ceilo.usage.shared"

---@type nephos.StepUsage
return {
  summary = "Segment days, and store them with their slices. Running it again adds new and changed days.",
  example = "nephos ceilo slice archive/ -o slices.h5",
  arguments = {shared.INPUTS},
  output = {argname = "FILE.h5", help = "The index to write; the days go beside it."},
  options = {"stations", "limits", "colours", "preset", "force", "quiet"},
  resumes = true,
  shares = true,
}
