local check = require "nephos.check"
local shared = require "nephos.ceilo.usage.shared"

local MOST_LINES = 20

---@param summary table
---@return string[]
local function describe(summary)
  local lines = {}
  local function add(format, ...) lines[#lines + 1] = format:format(...) end
  local function add_each(list, line_of)
    for i = 1, math.min(#list, MOST_LINES) do add("%s", line_of(list[i])) end
    if #list > MOST_LINES then add("... and %d more, which --json lists", #list - MOST_LINES) end
  end
  add_each(summary.changes or {}, function(change)
    return ("%s: %s%s"):format(change.subject, change.name or "no name",
      change.was and " (was " .. change.was .. ")" or "")
  end)
  add_each(summary.proposals or {}, function(proposal)
    return ("Proposed for cluster %d: %s (%.0f%% of its slices)"):format(proposal.cluster, proposal.name,
      100 * proposal.share)
  end)
  if summary.changed == 0 then add("Nothing changed") end
  add("Named clusters: %d of %d; labelled slices: %d", summary.named_clusters, summary.clusters,
    summary.labelled_slices)
  if summary.named_by_examples > 0 then
    add("Named by their likeness to those: %d of %d slices", summary.named_by_examples, summary.slices)
  end
  if summary.labels_without_slice > 0 then
    add("Kept, but on days or times that have no slice here: %d labels", summary.labels_without_slice)
  end
  if summary.other_models_names > 0 then
    add("Kept, but for another model's clusters: %d names", summary.other_models_names)
  end
  add_each(summary.warnings or {}, function(warning) return "Warning: " .. warning end)
  if summary.sheet then add("Fill in the column 'name' of %s, and give the file to this command", summary.sheet) end
  if summary.report then add("Renewed the assignments, the timeline and %s", summary.report) end
  return lines
end

---@type nephos.StepUsage
return {
  summary = "Name clusters, or label single slices. With only DIR, write a sheet to fill in.",
  example = "nephos ceilo label out out/labels.csv",
  arguments = {shared.MODEL, {name = "FILE.csv", optional = true,
    help = "A filled sheet, names saved from the report, or another run's folder whose labels to take."}},
  output = {argname = "FILE.csv", help = "The sheet to write (default: DIR/labels.csv).", optional = true},
  options = {"cluster", "station", "time", "end", "name", "remove", "accept", "experiment", "force", "quiet"},
  describe = describe,
  specs = {
    cluster = {kind = "integer", check = check.integer_in(1), help = "The cluster to name (default: none)"},
    station = {kind = "text", argname = "ID", check = check.text,
      help = "The station of a slice to label, or a part of its name (default: none)"},
    time = {kind = "text", argname = "TIME", check = check.text, help = "A time in that slice, in UTC (default: none)"},
    ["end"] = {kind = "text", argname = "TIME", check = check.text,
      help = "The slice's end, if --time is its start (default: the shortest slice at that time)"},
    name = {kind = "text", argname = "TEXT", check = check.text, help = "The name to give (default: none)"},
    remove = {kind = "flag", help = "Take that cluster's or slice's name away"},
    accept = {kind = "flag", help = "Give each cluster the name that is proposed for it"},
  },
}
