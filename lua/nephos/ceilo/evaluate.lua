-- The step from a model and any days to measures of its quality. It writes nothing.
local archive = require "nephos.ceilo.archive"
local block = require "nephos.ceilo.block"
local check = require "nephos.check"
local input_files = require "nephos.ceilo.archive.input_files"
local measures = require "nephos.ceilo.model.measures"
local options = require "nephos.ceilo.options"
local quality = require "nephos.ceilo.model.quality"
local trained = require "nephos.ceilo.model.trained"

---@param model nephos.Trained
---@param paths string[]
---@param resolved table the options
---@param visit fun(days: nephos.Block)
---@return table summary of the files, if any were read
local function each_block(model, paths, resolved, visit)
  local data <close> = model:stored_input(paths, resolved.stations)
  if data then
    quality.in_turns(quality.days_among(#data.days), function(days) visit(data:block(days, block.PARTS)) end)
    return {}
  end
  local source = archive.scan(input_files.find(paths, resolved.stations, resolved.folder), resolved.quiet)
  source:keep_days(quality.days_among(#source.planned))
  return block.from_archive(source, model.settings, visit)
end

---@param folder string
---@param inputs nephos.Inputs instrument files and folders, or one file of stored slices
---@param given? nephos.CeiloOptions
---@return nephos.Quality summary with `unknown_slices`, and `agreement` if there is another model
return function(folder, inputs, given)
  local resolved, paths = options.resolve("evaluate", given), options.inputs(inputs)
  resolved.folder = check.type(folder, "string", "the model's folder")
  local model = trained.load(folder, resolved)
  local other = resolved.against and trained.load(resolved.against, resolved)
  if other then model:check_preprocessing(resolved.against, other.settings) end

  local sample, own, others, unknown = quality.sample(model.settings), {}, {}, 0
  local function append(list, clusters) table.move(clusters:totable(), 1, #clusters, #list + 1, list) end
  local summary = each_block(model, paths, resolved, function(days)
    local assigned = model:assign(days)
    sample:add(days, assigned.clusters)
    unknown = unknown + assigned.strangeness:gt(1):sum():item()
    append(own, assigned.clusters)
    if other then append(others, other:assign(days).clusters) end
  end)
  for name, value in pairs(sample:measure()) do summary[name] = value end
  summary.unknown_slices, summary.agreement = unknown, other and measures.tie(own, others) or nil
  -- JSON has no NaN.
  for _, holder in ipairs{summary, table.unpack(summary.rows)} do
    for name, value in pairs(holder) do holder[name] = value == value and value or nil end
  end
  return summary
end
