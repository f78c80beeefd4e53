-- The files of a run's folder, and which of them may be replaced.
local checkpoint = require "nephos.train.checkpoint"
local files = require "nephos.files"
local html = require "nephos.html"
local overwrite = require "nephos.overwrite"

local run_folder = {}

run_folder.ASSIGNMENT_COLUMNS = {"station", "start", "end", "cluster", "probability"}
run_folder.is_assignments = overwrite.marked(table.concat(run_folder.ASSIGNMENT_COLUMNS, ",") .. "\n")

---@param folder string
---@return table<"slices"|"model"|"assignments"|"report"|"results"|"assigned", string>
function run_folder.paths(folder)
  return {slices = folder .. "/slices.h5", model = checkpoint.paths(folder), assignments = folder .. "/assignments.csv",
    report = folder .. "/report.html", results = folder .. "/results.h5", assigned = folder .. "/assigned"}
end

---@param folder string
---@return string[] paths of the results that it holds: its own days', then those of each `assign`
function run_folder.result_paths(folder)
  local paths, found = run_folder.paths(folder), {}
  found[1] = files.kind(paths.results) and paths.results
  for _, name in ipairs(files.kind(paths.assigned) == "directory" and files.list(paths.assigned) or {}) do
    local path = run_folder.paths(paths.assigned .. "/" .. name).results
    found[#found + 1] = files.kind(path) and path
  end
  return found
end

---@param results nephos.Results
---@return string path of the index of its days
function run_folder.store_of(results)
  return results.store:find("^/") and results.store or files.split(results.path) .. "/" .. results.store
end

---Raises an outside failure if training into `folder` would cost the user a file.
---@param folder string
---@param force boolean
function run_folder.check(folder, force)
  local paths, log = run_folder.paths(folder), select(2, checkpoint.paths(folder))
  local replaceable = force or files.kind(paths.model) ~= nil
  overwrite.check(paths.model, checkpoint.is_model, true)
  overwrite.check(log, checkpoint.is_log, replaceable)
  overwrite.check(paths.assignments, run_folder.is_assignments, replaceable)
  overwrite.check(paths.report, html.is_our_page, replaceable)
end

---Deletes the results of a model that is about to change, so that none can be mistaken for the new one's.
---@param folder string
function run_folder.remove_results(folder)
  os.remove(run_folder.paths(folder).assignments)
  os.remove(run_folder.paths(folder).report)
end

return run_folder
