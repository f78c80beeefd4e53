local check = require "nephos.check"
local shared = require "nephos.ceilo.usage.shared"

local ROW = "%-42s %8s %8s %8s %8s"

local function shown(value)
  return value and ("%.3f"):format(value) or "-"
end

---@param summary table
---@return string[]
local function describe(summary)
  local lines = summary.files and require("nephos.ceilo.summary_text")(summary) or {}
  lines[#lines + 1] = ROW:format(("On %d slices"):format(summary.slices), "Weather", "Station", "Hour", "Duration")
  for _, row in ipairs(summary.rows) do
    lines[#lines + 1] =
      ROW:format(row.method, shown(row.weather), shown(row.station), shown(row.hour), shown(row.duration))
  end
  lines[#lines + 1] = "Weather is the variance explained: higher is better. The others are ties: lower is better."
  lines[#lines + 1] = "Lead over the screened mean profile: " .. shown(summary.lead)
  lines[#lines + 1] = summary.agreement and "Agreement with the other model: " .. shown(summary.agreement)
  lines[#lines + 1] = ("Slices unlike the training data: %d"):format(summary.unknown_slices)
  return lines
end

---@type nephos.StepUsage
return {
  summary = "Measure how well a model's clusters follow the weather, beside k-means.",
  example = "nephos ceilo evaluate out other-days/ --against out-seed-1",
  arguments = {shared.MODEL, shared.INPUTS_OR_SLICES},
  options = {"against", "stations", "experiment", "device", "quiet"},
  specs = {
    against = {kind = "text", argname = "DIR", check = check.text, help = "Also measure agreement with this model"},
  },
  describe = describe,
}
