-- The step from days to pictures of them.
local archive = require "nephos.ceilo.archive"
local block = require "nephos.ceilo.block"
local check = require "nephos.check"
local failure = require "nephos.failure"
local grid = require "nephos.ceilo.grid"
local image = require "nephos.image"
local input_files = require "nephos.ceilo.input_files"
local native = require "nephos.native"
local options = require "nephos.ceilo.options"
local overwrite = require "nephos.overwrite"
local plot = require "nephos.plot"
local store = require "nephos.ceilo.store"

local COMMANDS = [[
set title %s
set xlabel "Time (UTC); grey is no measurement"
set ylabel "Height above ground (km)"
set cblabel "Attenuated backscatter (1 / (m sr))"
set xrange [0:24]; set xtics out nomirror 3 format "%%02.0f:00"; set mxtics 3
set yrange [0:10]; set ytics out nomirror 1
set logscale cb; set cbrange [%.17g:%.17g]; set format cb "%%.0e"
set palette defined (%s)
set margins at screen 85./1680, at screen 1500./1680, at screen 60./600, at screen 560./600
plot DATA binary array=(1440,%d) format="%%uchar" flipy dx=1./60 dy=%g origin=(1./120,%g) with rgbimage notitle, \
  "+" using 1:(-1):(%.17g) with points palette notitle
]]

---@param facts nephos.DayFacts
---@param codes nephos.Tensor
---@param settings nephos.SliceSettings
---@return nephos.Tensor picture
local function draw(facts, codes, settings)
  local stops, row_km = {}, grid.PICTURE_ROW_METRES / 1000
  for i, colour in ipairs(settings.colours) do stops[i] = ('%d "#%s"'):format(i, colour:sub(-6)) end
  local title = plot.quote(("%s, %s (%s)"):format(facts.station, grid.iso_date(facts.midnight), facts.product))
  local low, high = table.unpack(settings.limits)
  local commands = COMMANDS:format(title, low, high, table.concat(stops, ", "), codes:size(1), row_km, row_km / 2, low)
  return plot.draw(1680, 600, commands, grid.coloured(codes, grid.palette(settings.colours)))
end

---@param facts nephos.DayFacts
---@return string name in which no two stations meet
local function file_name(facts)
  local station = facts.station:gsub("[^%w_\128-\255-]", function(byte) return ("%%%02X"):format(byte:byte()) end)
  return ("%s_%s.png"):format(station, grid.iso_date(facts.midnight))
end

---@param paths string[]
---@param is_stored boolean
---@param resolved table
---@param visit fun(facts: nephos.DayFacts, codes: nephos.Tensor, settings: nephos.SliceSettings)
---@return table summary of the files, if any were read
local function each_wanted_day(paths, is_stored, resolved, visit)
  local function wanted(day)
    return (resolved.station or day.station) == day.station
      and (not resolved.date or resolved.date == grid.iso_date(day.midnight))
  end
  if is_stored then
    local data = store.open(paths[1])
    data:each_block({"picture"}, function(days)
      for i, facts in ipairs(days.days) do
        if wanted(facts) then visit(facts, days.picture:select(1, i), data.settings) end
      end
    end)
    return {}
  end
  local source, planned = archive.scan(input_files.find(paths, resolved.stations, resolved.output), resolved.quiet), {}
  if #source.planned == 0 then source:refuse() end
  for _, plan in ipairs(source.planned) do planned[#planned + 1] = wanted(plan) and plan or nil end
  source.planned = planned
  local settings = options.slice_settings(resolved)
  source:each_day(settings, "Drawing", function(day) visit(day.facts, day.picture, settings) end)
  return source:summarise{}
end

---@param inputs nephos.Inputs instrument files and folders, or one file of stored slices
---@param given nephos.CeiloOptions `output` is FILE.png for one day, or a folder for any number
---@return table summary
return function(inputs, given)
  local resolved, pictures, single = options.resolve("quicklook", given), {}, nil
  local paths = options.inputs(inputs)
  local is_stored = #paths == 1 and store.is_index(paths[1])
  check.that(not (is_stored and (given.limits or given.colours or given.stations)),
    "stored slices keep their own limits, colours and stations; draw the instrument's files")
  local to_file = resolved.output:lower():find("%.png$")
  local function write(path, facts, codes, settings)
    local _ <close> = native.scope()
    overwrite.check(path, overwrite.is_our_png, resolved.force)
    failure.unwrap(image.write(path, draw(facts, codes, settings)))
    pictures[#pictures + 1] = path
  end
  local summary = each_wanted_day(paths, is_stored, resolved, function(facts, codes, settings)
    if not to_file then return write(resolved.output .. "/" .. file_name(facts), facts, codes, settings) end
    -- A day's file often reaches a few minutes into its neighbour, which is not the day that was meant.
    local both_long = single and math.min(single.facts.minutes, facts.minutes) >= block.FEWEST_MINUTES
    if both_long or single and single.facts.station ~= facts.station then
      failure.raise("the input has several days; pick one with --station and --date, as `nephos ceilo inspect` shows "
        .. "them, or give a folder as the output")
    end
    if not single or facts.minutes > single.facts.minutes then
      single = {facts = facts, codes = native.unscope(codes:clone()), settings = settings}
    end
  end)
  if single then write(resolved.output, single.facts, single.codes, single.settings) end
  if #pictures == 0 then
    failure.raise("the input has no measured day%s%s%s", resolved.station and " at " .. resolved.station or "",
      resolved.date and " on " .. resolved.date or "", summary.skipped and " (" .. summary.skipped[1] .. ")" or "")
  end
  summary.days, summary.pictures = #pictures, pictures
  return summary
end
