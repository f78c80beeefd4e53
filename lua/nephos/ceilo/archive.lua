-- A set of instrument files, seen as days. Only the files of the day in hand are held in memory.
local check = require "nephos.check"
local day = require "nephos.ceilo.day"
local digest = require "nephos.digest"
local failure = require "nephos.failure"
local files = require "nephos.files"
local grid = require "nephos.ceilo.grid"
local intervals = require "nephos.ceilo.intervals"
local native = require "nephos.native"
local progress = require "nephos.progress"
local readers = require "nephos.ceilo.readers"
local tensor = require "nephos.tensor"

local archive = {}

---@class nephos.Archive
---@field file_count integer
---@field skipped string[] a message for each file that could not be used
---@field planned {station: string, midnight: integer, paths: string[]}[] by station, then by date
---@field package quiet boolean?
local Archive = {}
Archive.__index = Archive

---@param message string
function Archive:skip(message)
  table.insert(self.skipped, message)
  if not self.quiet then progress.say("Skipped " .. message) end
end

---@param header nephos.CeiloFile
---@return integer[] midnights of the days that its profiles reach into; one that ends at midnight starts no new day
local function midnights_of(header)
  local numbers = tensor.cat{header.start // grid.DAY_SECONDS, (header.time / grid.DAY_SECONDS):ceil() - 1}
  return (intervals.distinct(numbers):to("int64") * grid.DAY_SECONDS):totable()
end

---Reads the files' times, to learn which days there are. The result does not depend on the order of the files.
---@param found nephos.FoundFile[]
---@param problems string[] what could not even be listed
---@param quiet? boolean
---@return nephos.Archive
function archive.scan(found, problems, quiet)
  local self = setmetatable({file_count = #found + #problems, skipped = {}, planned = {}, quiet = quiet}, Archive)
  for _, message in ipairs(problems) do self:skip(message) end
  local bar <close> = progress.start("Scanning", #found, {quiet = quiet})
  local by_station, first_time = {}, {}
  for _, file in ipairs(found) do
    local _ <close> = native.scope()
    local header, message = readers.read_header(file.path)
    if header then
      first_time[file.path] = header.time[1]:item()
      by_station[header.station] = by_station[header.station] or {}
      local days = by_station[header.station]
      for _, midnight in ipairs(midnights_of(header)) do
        days[midnight] = days[midnight] or {station = header.station, midnight = midnight, paths = {}}
        table.insert(days[midnight].paths, file.path)
      end
    else
      self:skip(message --[[@as string]])
    end
    bar:advance()
  end
  for _, station in ipairs(check.sorted_keys(by_station)) do
    for _, midnight in ipairs(check.sorted_keys(by_station[station])) do
      local plan = by_station[station][midnight]
      table.sort(plan.paths, function(a, b)
        return first_time[a] < first_time[b] or first_time[a] == first_time[b] and a < b
      end)
      table.insert(self.planned, plan)
    end
  end
  return self
end

---Calls `visit` with each day that has a measurement.
---@param limits number[]
---@param label string for the progress bar
---@param visit fun(day: nephos.Day) must copy what it keeps: the day is released afterwards
function Archive:each_day(limits, label, visit)
  local bar <close> = progress.start(label, #self.planned, {quiet = self.quiet})
  local last_use, held = {}, {}
  for number, plan in ipairs(self.planned) do
    for _, path in ipairs(plan.paths) do last_use[path] = number end
  end
  for number, plan in ipairs(self.planned) do
    local scope <close> = native.scope()
    local sources = {}
    for _, path in ipairs(plan.paths) do
      if held[path] == nil then
        local file, message = readers.read(path)
        if file then scope:keep(file.time, file.start, file.height, file.beta) end
        if message then self:skip(message) end
        held[path] = file or false
      end
      sources[#sources + 1] = held[path] or nil
    end
    local gridded = #sources > 0 and day.from_files(sources, plan.midnight, limits)
    for _, path in ipairs(plan.paths) do
      if last_use[path] == number and held[path] then
        held[path].beta:release()
        held[path] = nil
      end
    end
    if gridded and gridded.facts.minutes > 0 then visit(gridded) end
    bar:advance()
  end
end

---Raises the failure that says why the files gave nothing.
---@param inputs string[]
function Archive:refuse(inputs)
  if self.file_count == 0 then failure.raise("there are no files in %s", table.concat(inputs, ", ")) end
  if #self.skipped < self.file_count then
    failure.raise("the files hold no measurement between the ground and 10 km")
  end
  failure.raise("no usable input: give E-PROFILE L2 or CHM15k netCDF files (%s%s)", self.skipped[1],
    #self.skipped > 1 and (", and %d more"):format(#self.skipped - 1) or "")
end

---Names the files by their names, sizes and times, so that unchanged input need not be read again.
---@param found nephos.FoundFile[]
---@return string
function archive.stamp(found)
  local lines = {}
  for i, file in ipairs(found) do
    lines[i] = ("%s %d %d"):format(select(2, files.split(file.path)), file.size, file.modified)
  end
  table.sort(lines)
  return digest(table.concat(lines, "\n"))
end

return archive
