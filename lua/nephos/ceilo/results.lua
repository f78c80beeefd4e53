-- One pass of a model over stored slices, which gives whichever results are wanted.
local assignments = require "nephos.ceilo.assignments"
local census = require "nephos.ceilo.census"
local files = require "nephos.files"
local report_page = require "nephos.ceilo.report_page"

---@param model nephos.Trained
---@param slices string
---@param paths {report: string, csv?: string|false, features?: string|false}
---@param quiet boolean
---@return {slices: integer, clusters_used: integer}
return function(model, slices, paths, quiet)
  local data, counted = model:open_store(slices), census.new(model.settings.clusters)
  local parts = model.settings.image == "picture" and {"descriptors"} or {"descriptors", "picture"}
  local summary = assignments.write(model, paths, function(add)
    model:assign_store(data, parts, quiet, function(assigned)
      add(assigned)
      counted:add(assigned)
    end)
  end)
  files.write(paths.report, report_page(counted, data, model))
  return summary
end
