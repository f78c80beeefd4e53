-- Days with their slices: what the slicer makes, what a shard stores, and what models read.
local cut = require "nephos.ceilo.cut"
local grid = require "nephos.ceilo.grid"
local native = require "nephos.native"
local tensor = require "nephos.tensor"

local block = {PARTS = {"picture", "screened", "descriptors"}, FEWEST_MINUTES = 30}

local DAYS_A_BLOCK = 64

---@class nephos.Block
---@field days nephos.DayFacts[]
---@field windows nephos.Tensor int32, a row for each slice: its day, and its first and last minute, all from 1
---@field picture? nephos.Tensor each part has the days along its first dimension
---@field screened? nephos.Tensor
---@field descriptors? nephos.Tensor
---@field measured? nephos.Tensor

---@class nephos.Slice
---@field day nephos.DayFacts
---@field block nephos.Block
---@field image integer its day's place in the block
---@field first integer minute, from 1
---@field last integer
---@field start integer Unix seconds
---@field stop integer exclusive
---@field key string its station and times, by which to fork random streams

---@param from nephos.Block
---@param rows? integer[] all of them
---@return nephos.Slice[]
function block.slices(from, rows)
  local slices = {}
  local _ <close> = native.scope()
  for i, window in ipairs((rows and from.windows:gather(1, rows) or from.windows):totable()) do
    local day, first, last = from.days[window[1]], window[2], window[3]
    local start, stop = day.midnight + 60 * (first - 1), day.midnight + 60 * last
    slices[i] = {day = day, block = from, image = window[1], first = first, last = last, start = start, stop = stop,
      key = ("%s %d %d"):format(day.station, start, stop)}
  end
  return slices
end

---@class nephos.SliceSummary: nephos.ArchiveSummary
---@field stations integer
---@field days integer
---@field short_days integer with under 30 minutes of data, which give no slices
---@field slices integer
---@field gone_days? integer that are stored, although none of their files is among the inputs
---@field sliced_days? integer by this run
---@field completed_days? integer of those, with stored minutes whose files have gone

---Slices every day of an archive, and hands them over a block at a time. Raises a failure if there are none.
---@param archive nephos.Archive
---@param settings nephos.SliceSettings
---@param visit fun(block: nephos.Block) the block's tensors are reused afterwards
---@return nephos.SliceSummary
function block.from_archive(archive, settings, visit)
  local _ <close> = native.scope()
  local palette, summary = grid.palette(settings.colours), {stations = 0, days = 0, short_days = 0, slices = 0}
  local stacks, days, windows, last_station = {}, {}, {}, nil

  local function hand_over()
    local _ <close> = native.scope()
    local full = {days = days, windows = tensor.tensor(windows, {dtype = "int32"})}
    for _, part in ipairs(block.PARTS) do full[part] = stacks[part]:slice(1, 1, #days) end
    visit(full)
    summary.days, summary.slices, days, windows = summary.days + #days, summary.slices + #windows, {}, {}
  end

  archive:each_day(settings, "Slicing", function(day)
    if day.facts.minutes < block.FEWEST_MINUTES then
      summary.short_days = summary.short_days + 1
      return
    end
    days[#days + 1] = day.facts
    if day.facts.station ~= last_station then
      summary.stations, last_station = summary.stations + 1, day.facts.station
    end
    for _, part in ipairs(block.PARTS) do
      stacks[part] = stacks[part]
        or native.unscope(native.empty({DAYS_A_BLOCK, table.unpack(day[part]:shape())}, day[part]:dtype()))
      stacks[part][#days] = day[part]
    end
    for _, window in ipairs(cut(day, palette)) do windows[#windows + 1] = {#days, window[1], window[2]} end
    if #days == DAYS_A_BLOCK then hand_over() end
  end)
  if #days > 0 then hand_over() end
  for _, stack in pairs(stacks) do stack:release() end

  if summary.days == 0 then archive:refuse(summary.short_days) end
  return archive:summarise(summary)
end

return block
