-- Finds a catalogue's slices by station and time, in time that grows with the logarithm of its size.
local grid = require "nephos.ceilo.grid"
local native = require "nephos.native"

local slice_search = {}

---@class nephos.FoundSlice
---@field row integer in the catalogue
---@field station string
---@field start integer Unix seconds
---@field stop integer exclusive

---@param column nephos.Tensor ascending from `low` to `high`
---@param value number
---@param low? integer
---@param high? integer
---@return integer place of the first entry that is at least `value`, or the one after `high`
function slice_search.first_from(column, value, low, high)
  local _ <close> = native.scope()
  low, high = low or 1, (high or #column) + 1
  while low < high do
    local middle = (low + high) // 2
    if column[middle]:item() < value then low = middle + 1 else high = middle end
  end
  return low
end

local first_from = slice_search.first_from

---@param catalogue nephos.Catalogue
---@param station string
---@return integer? place among the catalogue's stations
function slice_search.station_number(catalogue, station)
  for number, listed in ipairs(catalogue.stations) do
    if listed.name == station then return number end
  end
  return nil
end

---@param catalogue nephos.Catalogue
---@param row integer
---@return nephos.FoundSlice
function slice_search.at_row(catalogue, row)
  local _ <close> = native.scope()
  local slices, days = catalogue.slices, catalogue.days
  local day = slices.day[row]:item()
  local midnight = math.floor(days.midnight[day]:item())
  return {row = row, station = catalogue.stations[days.station[day]:item()].name,
    start = midnight + 60 * (slices.first[row]:item() - 1), stop = midnight + 60 * slices.last[row]:item()}
end

---@param catalogue nephos.Catalogue
---@param station string
---@param start integer
---@param stop integer
---@return nephos.FoundSlice[] slices that share time with the span, in order
function slice_search.overlapping(catalogue, station, start, stop)
  local number, days, found = slice_search.station_number(catalogue, station), catalogue.days, {}
  if not number then return found end
  local low, high = first_from(days.station, number), first_from(days.station, number + 1) - 1
  local first_day = first_from(days.midnight, start - grid.DAY_SECONDS + 1, low, high)
  local day_after = first_from(days.midnight, stop, first_day, high)
  for row = first_from(catalogue.slices.day, first_day), first_from(catalogue.slices.day, day_after) - 1 do
    local slice = slice_search.at_row(catalogue, row)
    found[#found + 1] = slice.start < stop and slice.stop > start and slice or nil
  end
  return found
end

---A start that is copied from a table means the slice that has it, though a shorter one may hold that time too.
---@param catalogue nephos.Catalogue
---@param station string
---@param time integer
---@return nephos.FoundSlice? slice the shortest that starts at that time, or else the shortest that holds it
function slice_search.at_time(catalogue, station, time)
  local best, lowest = nil, math.huge
  for _, slice in ipairs(slice_search.overlapping(catalogue, station, time, time + 1)) do
    local cost = slice.stop - slice.start + (slice.start == time and 0 or grid.DAY_SECONDS)
    if cost < lowest then best, lowest = slice, cost end
  end
  return best
end

---@param catalogue nephos.Catalogue
---@param span {station?: string, start?: integer, stop?: integer}
---@return nephos.FoundSlice? slice of those that lie at least half inside, the one whose times agree best
function slice_search.matching(catalogue, span)
  local best, highest = nil, 0
  for _, slice in ipairs(slice_search.overlapping(catalogue, span.station, span.start, span.stop)) do
    local shared = math.min(slice.stop, span.stop) - math.max(slice.start, span.start)
    local agreement = shared / (math.max(slice.stop, span.stop) - math.min(slice.start, span.start))
    if 2 * shared >= slice.stop - slice.start and agreement > highest then best, highest = slice, agreement end
  end
  return best
end

return slice_search
