-- What each cluster holds: its size, what its profiles show, and its most typical slices.
local grid = require "nephos.ceilo.grid"
local native = require "nephos.native"
local tensor = require "nephos.tensor"

local census = {}

local TYPICAL_COUNT = 6

-- Columns of a day's descriptors; see csrc/ceilo/day.h.
local CLOUD_BASE, CLOUD_DEPTH, PRECIPITATION = 7, 8, 9

---@class nephos.ClusterCensus
---@field number integer
---@field slices integer
---@field stations table<string, boolean>
---@field minutes integer[] each slice's length
---@field bases number[] each cloudy slice's mean cloud base, in metres
---@field cloudy number the sum over slices of their share of profiles with cloud
---@field wet number the same for precipitation
---@field typical {slice: nephos.Slice, probability: number, codes?: nephos.Tensor}[] best first, one for each day

---@class nephos.Census
---@field clusters nephos.ClusterCensus[]
---@field slices integer
local Census = {}
Census.__index = Census

---@param clusters integer
---@return nephos.Census
function census.new(clusters)
  local self = setmetatable({clusters = {}, slices = 0}, Census)
  for number = 1, clusters do
    self.clusters[number] = {number = number, slices = 0, stations = {}, minutes = {}, bases = {}, cloudy = 0, wet = 0,
      typical = {}}
  end
  return self
end

---@param days nephos.Block
---@return number[][] sums for each slice, over its minutes: measured, cloudy, precipitating, and cloud base
local function weather_sums(days)
  local _ <close> = native.scope()
  local descriptors = days.descriptors --[[@as nephos.Tensor]]
  local depth, base = descriptors:select(3, CLOUD_DEPTH), descriptors:select(3, CLOUD_BASE)
  local minutes = tensor.stack({depth:isfinite(), depth:gt(0), descriptors:select(3, PRECIPITATION):gt(0),
    base:masked_fill(base:isnan(), 0):to("float64")}, 3):reshape(-1, 4)
  local running, windows = minutes:cumsum(1), days.windows:to("int64")
  local before = (windows:select(2, 1) - 1) * grid.MINUTES
  local first, last = before + windows:select(2, 2), before + windows:select(2, 3)
  return (running[last] - running[first] + minutes[first]):totable()
end

---Overlapping slices of one day would show the same weather twice, so a day is listed once.
local function offer_typical(typical, slice, probability)
  local place = #typical + 1
  for i, held in ipairs(typical) do
    if held.slice.day == slice.day then place = i end
  end
  if typical[place] and typical[place].probability >= probability then return end
  typical[place] = {slice = slice, probability = probability}
  while place > 1 and typical[place - 1].probability < probability do
    typical[place - 1], typical[place], place = typical[place], typical[place - 1], place - 1
  end
  typical[TYPICAL_COUNT + 1] = nil
end

---@param assigned nephos.Assigned whose block has its pictures and descriptors
function Census:add(assigned)
  local days = assigned.slices[1].block
  for i, sums in ipairs(weather_sums(days)) do
    local slice, cluster = assigned.slices[i], self.clusters[assigned.clusters[i]:item()]
    local measured, cloudy, wet, base = table.unpack(sums)
    cluster.slices, cluster.stations[slice.day.station] = cluster.slices + 1, true
    cluster.cloudy, cluster.wet = cluster.cloudy + cloudy / measured, cluster.wet + wet / measured
    table.insert(cluster.minutes, slice.last - slice.first + 1)
    if cloudy > 0 then table.insert(cluster.bases, base / cloudy) end
    offer_typical(cluster.typical, slice, assigned.probabilities[i]:item())
  end
  self.slices = self.slices + #assigned.slices
  for _, cluster in ipairs(self.clusters) do
    for _, held in ipairs(cluster.typical) do
      local slice = held.slice
      held.codes = held.codes
        or native.unscope(days.picture:select(1, slice.image):slice(2, slice.first, slice.last):clone())
    end
  end
end

return census
