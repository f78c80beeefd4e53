-- A set of instrument files, seen as days. Only the files of the day in hand are held in memory.
local day = require "nephos.ceilo.day"
local failure = require "nephos.failure"
local grid = require "nephos.ceilo.grid"
local identity = require "nephos.ceilo.identity"
local native = require "nephos.native"
local progress = require "nephos.progress"
local readers = require "nephos.ceilo.readers"
local schedule = require "nephos.ceilo.schedule"

local archive = {}

---@class nephos.Archive
---@field skipped string[] a message for each file that could not be used
---@field entries nephos.ArchiveEntry[] in order of time
---@field planned nephos.DayPlan[]
---@field package inputs nephos.InputFiles
---@field package dropped table<string, integer>
---@field package refused table<string, boolean>
---@field package quiet boolean?
local Archive = {}
Archive.__index = Archive

---@param message string
function Archive:skip(message)
  if self.refused[message] then return end
  self.refused[message], self.skipped[#self.skipped + 1] = true, message
  if not self.quiet then progress.say("Skipped " .. message) end
end

---Reads the files' times, to learn which days there are. The result does not depend on the order of the files.
---@param inputs nephos.InputFiles
---@param quiet? boolean
---@param examine? fun(path: string, parts: nephos.CeiloFile[]?, message: string?) is shown each file, read in full
---@return nephos.Archive
function archive.scan(inputs, quiet, examine)
  local self = setmetatable({inputs = inputs, skipped = {}, refused = {}, entries = {}, dropped = {},
    quiet = quiet or examine ~= nil}, Archive)
  for _, message in ipairs(inputs.problems) do self:skip(message) end
  local bar <close> = progress.start("Scanning", #inputs.found, {quiet = quiet})
  for _, found in ipairs(inputs.found) do
    local _ <close> = native.scope()
    local parts, message = readers.read_parts(found.path, {stations = inputs.stations, profiles = examine ~= nil})
    if examine then examine(found.path, parts, message) end
    if message then self:skip(message) end
    for number, part in ipairs(parts or {}) do table.insert(self.entries, schedule.entry(found.path, number, part)) end
    for reason, count in pairs(parts and parts[1].dropped or {}) do
      self.dropped[reason] = (self.dropped[reason] or 0) + count
    end
    bar:advance()
  end
  table.sort(self.entries, function(a, b)
    if a.first ~= b.first or a.last ~= b.last then
      return a.first < b.first or a.first == b.first and a.last > b.last
    end
    return a.path < b.path
  end)
  identity.settle(self.entries)
  self.planned = schedule.days(self.entries)
  return self
end

---@param parts nephos.CeiloFile[]
---@param action fun(values: nephos.Tensor)
local function each_tensor(parts, action)
  for _, part in ipairs(parts) do
    for _, name in ipairs(readers.TENSORS) do action(part[name]) end
  end
end

---@param self nephos.Archive
---@param product nephos.DayProduct
---@param held table<string, nephos.CeiloFile[]> the files that are in memory, which gains those that are read
---@return nephos.CeiloFile[]
local function files_of(self, product, held)
  local sources = {}
  for _, entry in ipairs(product.entries) do
    if not held[entry.path] then
      local parts, message = readers.read_parts(entry.path,
        {stations = self.inputs.stations, profiles = true, again = true})
      if message then self:skip(message) end
      held[entry.path] = parts or {}
      each_tensor(held[entry.path], native.unscope)
    end
    sources[#sources + 1] = held[entry.path][entry.part]
  end
  return sources
end

---Calls `visit` with each day that has a measurement. A product that gives none yields to the next.
---@param settings nephos.SliceSettings
---@param label string for the progress bar
---@param visit fun(day: nephos.Day) must copy what it keeps: the day is released afterwards
function Archive:each_day(settings, label, visit)
  local bar <close> = progress.start(label, #self.planned, {quiet = self.quiet})
  local last_use, held = {}, {}
  for number, plan in ipairs(self.planned) do
    for _, entry in ipairs(plan.products[1].entries) do last_use[entry.path] = number end
  end
  for number, plan in ipairs(self.planned) do
    local _ <close> = native.scope()
    local gridded
    for _, product in ipairs(plan.products) do
      gridded = gridded or day.from_files(files_of(self, product, held), plan, settings)
    end
    for path, parts in pairs(held) do
      if (last_use[path] or 0) <= number then
        each_tensor(parts, native.release)
        held[path] = nil
      end
    end
    if gridded then visit(gridded) end
    bar:advance()
  end
end

---@class nephos.ArchiveSummary
---@field files integer
---@field skipped_files integer
---@field skipped? string[] why
---@field dropped_profiles integer
---@field dropped? table<string, integer> how many for each reason
---@field overlapping_days integer for which one of several products was chosen
---@field likely_duplicates? string[] stations that share a position
---@field warnings? string[]

---@param plan nephos.DayPlan
---@return string? warning if the table of stations does not do for the day what its author will expect
local function warning_about(plan)
  local chosen = plan.products[1].entries[1]
  if chosen.declines_calibration then
    return ("the calibration of %s is not applied to its %s files, which are calibrated already"):format(plan.station,
      chosen.format)
  end
  for i = 2, #plan.products do
    local other = plan.products[i].entries[1]
    if other.format == chosen.format then
      return ("%s stands for both %s and %s, first on %s; each day uses only one of them"):format(plan.station,
        chosen.instrument, other.instrument, grid.iso_date(plan.midnight))
    end
  end
  return nil
end

---Adds what was learnt of the files to a step's summary.
---@generic T: table
---@param summary T
---@return T summary
function Archive:summarise(summary)
  local stations, duplicates = self.inputs.stations, identity.likely_duplicates(self.entries)
  local warnings, warned, total, overlapping = stations and stations:warnings() or {}, {}, 0, 0
  for _, warning in ipairs(identity.unparted_rivals(self.entries)) do warnings[#warnings + 1] = warning end
  for _, count in pairs(self.dropped) do total = total + count end
  for _, plan in ipairs(self.planned) do
    local warning = not warned[plan.station] and warning_about(plan)
    if warning then warnings[#warnings + 1], warned[plan.station] = warning, true end
    overlapping = overlapping + (#plan.products > 1 and 1 or 0)
  end
  for name, value in pairs{files = #self.inputs.found + #self.inputs.problems, skipped_files = #self.skipped,
    skipped = self.skipped[1] and self.skipped, dropped_profiles = total, dropped = total > 0 and self.dropped or nil,
    overlapping_days = overlapping, likely_duplicates = duplicates[1] and duplicates,
    warnings = warnings[1] and warnings} do
    summary[name] = value
  end
  return summary
end

---Raises the failure that says why the files gave nothing.
function Archive:refuse()
  local count = #self.inputs.found + #self.inputs.problems
  if count == 0 then failure.raise("there are no files in %s", table.concat(self.inputs.paths, ", ")) end
  if #self.skipped < count then failure.raise("the files hold no measurement between the ground and 10 km") end
  failure.raise("no usable input (%s%s)", self.skipped[1],
    #self.skipped > 1 and (", and %d more; see `nephos ceilo inspect`"):format(#self.skipped - 1) or "")
end

return archive
