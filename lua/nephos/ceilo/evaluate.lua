-- The step from a model and any days to measures of its quality. It writes nothing.
local archive = require "nephos.ceilo.archive"
local block = require "nephos.ceilo.block"
local check = require "nephos.check"
local cut = require "nephos.ceilo.cut"
local grid = require "nephos.ceilo.grid"
local input_files = require "nephos.ceilo.archive.input_files"
local is_unknown = require "nephos.ceilo.is_unknown"
local measures = require "nephos.ceilo.model.measures"
local native = require "nephos.native"
local options = require "nephos.ceilo.options"
local quality = require "nephos.ceilo.model.quality"
local trained = require "nephos.ceilo.model.trained"

---@param data nephos.Store
---@param parts string[]
---@param visit fun(day: nephos.Block)
---@return table summary
local function each_stored_day(data, parts, visit)
  for _, row in ipairs(quality.days_among(#data.days)) do
    local _ <close> = native.scope()
    visit(data:block({row}, parts))
  end
  return {}
end

---@param source nephos.Archive
---@param settings nephos.SliceSettings
---@param parts string[]
---@param visit fun(day: nephos.Block)
---@return table summary of the files
local function each_day_of_files(source, settings, parts, visit)
  local palette, summary, station = grid.palette(settings.colours), {stations = 0, days = 0, short_days = 0}, nil
  source:keep_days(quality.days_among(#source.planned))
  source:each_day(settings, "Slicing", function(day)
    if day.facts.minutes < block.FEWEST_MINUTES then
      summary.short_days = summary.short_days + 1
      return
    end
    summary.days = summary.days + 1
    if day.facts.station ~= station then summary.stations, station = summary.stations + 1, day.facts.station end
    visit(block.of_day(day, cut(day, palette), parts))
  end)
  if summary.days == 0 then source:refuse(summary.short_days) end
  return source:summarise(summary)
end

---@param folder string
---@param inputs nephos.Inputs instrument files and folders, or one file of stored slices
---@param given? nephos.CeiloOptions
---@return nephos.Quality summary with `unknown_slices`, and `agreement` if there is another model
return function(folder, inputs, given)
  local resolved, paths = options.resolve("evaluate", given), options.inputs(inputs)
  local model = trained.load(check.type(folder, "string", "the model's folder"), resolved)
  local other = resolved.against and trained.load(resolved.against, resolved)
  if other then model:check_preprocessing(resolved.against, other.settings) end

  local sample, own, others, unknown = quality.sample(model.settings), {}, {}, 0
  local function append(list, more) return table.move(more, 1, #more, #list + 1, list) end
  local function take_in(day)
    local assigned = model:assign(day)
    sample:add(day, assigned.clusters)
    unknown = unknown + is_unknown(assigned.strangeness):sum():item()
    append(own, assigned.clusters:totable())
    if other then append(others, other:assign(day).clusters:totable()) end
  end
  local parts = append(append(quality.parts(model.settings), model.parts), other and other.parts or {})
  local data = model:stored_input(paths, resolved.stations)
  local summary = data and each_stored_day(data, parts, take_in) or each_day_of_files(
    archive.scan(input_files.find(paths, resolved.stations, folder), resolved.quiet), model.settings, parts, take_in)
  for name, value in pairs(sample:measure()) do summary[name] = value end
  summary.unknown_slices, summary.agreement = unknown, other and measures.tie(own, others) or nil
  -- JSON has no NaN.
  for _, holder in ipairs{summary, table.unpack(summary.rows)} do
    for name, value in pairs(holder) do holder[name] = value == value and value or nil end
  end
  return summary
end
