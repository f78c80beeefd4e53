-- The step from a model to its page.
local check = require "nephos.check"
local failure = require "nephos.failure"
local files = require "nephos.files"
local html = require "nephos.html"
local options = require "nephos.ceilo.options"
local overwrite = require "nephos.overwrite"
local results = require "nephos.ceilo.results"
local run_folder = require "nephos.ceilo.run_folder"
local trained = require "nephos.ceilo.trained"

---@param folder string
---@param given? nephos.CeiloOptions
---@return table summary
return function(folder, given)
  local resolved = options.resolve("report", given)
  local model = trained.load(check.type(folder, "string", "the model's folder"), resolved)
  local path = resolved.output or run_folder.paths(folder).report
  -- The folder's own page only ever shows its own model, so making it again loses nothing.
  overwrite.check(path, html.is_our_page, resolved.force or not (resolved.output or resolved.slices))
  if not resolved.slices and not files.kind(model.slices_path) then
    failure.raise("the model's slices are no longer at %s; name them with --slices", model.slices_path)
  end
  local summary = results(model, resolved.slices or model.slices_path, {report = path}, resolved.quiet) --[[@as table]]
  summary.clusters, summary.report, summary.device = model.settings.clusters, path, resolved.device
  return summary
end
