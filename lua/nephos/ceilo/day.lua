-- One station's UTC day, gridded from every file that touches it.
local grid = require "nephos.ceilo.grid"
local intervals = require "nephos.ceilo.intervals"
local native = require "nephos.native"
local tensor = require "nephos.tensor"

local day = {}

local UNKNOWN = 0 / 0

---@class nephos.DayFacts
---@field station string
---@field midnight integer Unix seconds
---@field minutes integer how many were measured
---@field latitude number NaN if unknown
---@field longitude number
---@field altitude number
---@field calibration number NaN if the files came calibrated
---@field instrument string
---@field serial string
---@field firmware string

---@class nephos.Day
---@field facts nephos.DayFacts
---@field picture nephos.Tensor 167 x 1440 codes
---@field screened nephos.Tensor 64 x 1440 codes, with noise blanked
---@field descriptors nephos.Tensor 1440 x 12; see csrc/ceilo/day.h
---@field measured nephos.Tensor a bool for each minute

---@param files nephos.CeiloFile[] with one set of gates
---@param midnight integer
---@return nephos.Tensor start seconds from midnight
---@return nephos.Tensor stop
---@return nephos.Tensor beta
local function merged_profiles(files, midnight)
  local starts, stops, betas = {}, {}, {}
  for i, file in ipairs(files) do
    local first = file.time:le(midnight):sum():item() + 1
    local last = file.start:lt(midnight + grid.DAY_SECONDS):sum():item()
    starts[i], stops[i] = file.start:slice(1, first, last) - midnight, file.time:slice(1, first, last) - midnight
    betas[i] = file.beta:slice(1, first, last)
  end
  if #files == 1 then return starts[1], stops[1], betas[1] end
  local stop, order = intervals.distinct(tensor.cat(stops))
  local start = tensor.cat(starts):gather(1, order)
  return intervals.without_overlap(start, stop), stop, tensor.cat(betas):gather(1, order)
end

---@param files nephos.CeiloFile[]
---@return nephos.CeiloFile[][]
local function grouped_by_gates(files)
  local groups, by_gates = {}, {}
  for _, file in ipairs(files) do
    local gates = native.to_bytes(file.height)
    if not by_gates[gates] then
      by_gates[gates] = {}
      groups[#groups + 1] = by_gates[gates]
    end
    table.insert(by_gates[gates], file)
  end
  return groups
end

---Where the gates change during the day, each minute comes from the files that cover more of it.
---@param files nephos.CeiloFile[] of one station, each with a profile in the day
---@param midnight integer
---@param limits number[]
---@return nephos.Day
function day.from_files(files, midnight, limits)
  local scope <close> = native.scope()
  local seconds, picture, screened, descriptors
  for _, group in ipairs(grouped_by_gates(files)) do
    local start, stop, beta = merged_profiles(group, midnight)
    local own_seconds, own_picture, own_screened, own_descriptors = native.grid_day(start, stop, group[1].height, beta,
      grid.picture_edges(), grid.screened_edges(), limits[1], limits[2])
    if seconds then
      local better = own_seconds:gt(seconds)
      seconds = seconds:maximum(own_seconds)
      descriptors = tensor.where(better:unsqueeze(2), own_descriptors, descriptors)
      picture, screened = tensor.where(better, own_picture, picture), tensor.where(better, own_screened, screened)
    else
      seconds, picture, screened, descriptors = own_seconds, own_picture, own_screened, own_descriptors
    end
  end
  local measured, file = picture:max(1):gt(0), files[#files]
  scope:keep(picture, screened, descriptors, measured)
  local facts = {station = file.station, midnight = midnight, minutes = measured:sum():item()}
  for _, name in ipairs{"latitude", "longitude", "altitude", "calibration"} do
    facts[name] = (file[name] or UNKNOWN) + 0.0
  end
  for _, name in ipairs{"instrument", "serial", "firmware"} do facts[name] = file[name] or "" end
  return {facts = facts, picture = picture, screened = screened, descriptors = descriptors, measured = measured}
end

return day
