-- One pass of a model over stored slices, which gives whichever results are wanted.
local assignments = require "nephos.ceilo.assignments"
local census = require "nephos.ceilo.census"
local day_table = require "nephos.ceilo.day_table"
local descriptors = require "nephos.ceilo.descriptors"
local native = require "nephos.native"
local result_file = require "nephos.ceilo.result_file"
local tensor = require "nephos.tensor"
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
  local tables, bulk, done = {}, {descriptors = {}, embeddings = {}, measured = {}}, 0
  local summary = assignments.write(model, paths, function(add)
    model:assign_store(data, parts, quiet, function(assigned)
      add(assigned)
      counted:add(assigned)
      local days = assigned.slices[1].block
      local own, measured = day_table.from_records(days.days, day_table.FACTS), days.picture:max(2):gt(0)
      local means, count = descriptors.of_slices(days), #days.days
      own.days.slices = days.windows:select(2, 1):to("int64"):one_hot(count):sum(1):to("int32")
      own.days.last_minute = (measured * tensor.range(1, 1440)):max(2):to("int32")
      own.days.content, done = tensor.range(done + 1, done + count), done + count
      own.slices = {first = days.windows:select(2, 2), last = days.windows:select(2, 3),
        cluster = assigned.clusters:to("int32"), probability = assigned.probabilities:to("float32"),
        strangeness = assigned.strangeness:to("float32"), coverage = means:select(2, descriptors.COLUMN.coverage)}
      for _, columns in ipairs{own.days, own.slices} do
        for name, values in pairs(columns) do columns[name] = native.unscope(values:clone()) end
      end
      table.insert(tables, own)
      table.insert(bulk.descriptors, native.unscope(means))
      table.insert(bulk.embeddings, native.unscope(result_file.pack_embeddings(assigned.embeddings)))
      table.insert(bulk.measured, native.unscope(result_file.pack_minutes(measured)))
    end)
  end)
  local results = day_table.join(tables) --[[@as table]]
  for name, pieces in pairs(bulk) do bulk[name] = tensor.cat(pieces) end
  results.bulk, results.model, results.fingerprint = bulk, model.stored.digest, model.fingerprint
  results.state, results.store = model.fingerprint .. data.fingerprint, model.stored.notes.slices
  results.settings, results.summary = model.settings, data.summary
  result_file.write(files.split(paths.report) .. "/results.h5", results)
  files.write(paths.report, report_page(counted, data, model))
  return summary
end
