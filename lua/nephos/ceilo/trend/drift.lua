-- A calibration that drifts moves slices between neighbouring clusters: a trend in their shares, but not in the
-- weather. The drift is estimated from clear air, and its effect by assigning some days again at another gain.
local descriptors = require "nephos.ceilo.descriptors"
local grouping = require "nephos.ceilo.grouping"
local native = require "nephos.native"
local random = require "nephos.random"
local tensor = require "nephos.tensor"
local trend = require "nephos.ceilo.trend"

local drift = {}

local MOST_LOW_CLOUD = 0.02
local TRIAL_DAYS, DAYS_AT_ONCE, TRIAL_GAIN = 256, 32, 1.3

---The trend in the logarithm of backscatter at 100-600 m, in slices with neither cloud nor precipitation below 1 km.
---A change of aerosol looks the same, and is treated with the same caution.
---@param catalogue nephos.Catalogue
---@param tally nephos.Tally
---@return nephos.Slope? slope nil if there is too little clear air
function drift.estimate(catalogue, tally)
  local _ <close> = native.scope()
  local described, cells = catalogue:descriptors(), tally.cells
  local function column(name) return described:select(2, descriptors.COLUMN[name]) end
  local level = column("log_beta_100_600") * math.log(10)
  local is_clear = (column("cloud_0_300") + column("cloud_300_1000") + column("precipitation")):le(MOST_LOW_CLOUD)
  local clear = (is_clear & level:isfinite()):nonzero()
  local cell, minutes = tally.cell_of_day[catalogue.slices.day[clear]], tally.minutes_won[clear]
  local clear_minutes = grouping.sums(minutes, cell, #cells.minutes)
  local means = grouping.sums(minutes * level[clear], cell, #cells.minutes) / clear_minutes:maximum(1)
  local with_clear_air = setmetatable({minutes = cells.minutes * clear_minutes:gt(0)}, {__index = cells})
  local slopes = trend.slopes(with_clear_air, means:unsqueeze(2))
  return slopes and slopes[1]
end

---@param block nephos.Block
---@param parts string[]
---@param steps integer of the images' codes
---@return nephos.Block block in which what is missing, blanked or off the scale stays so
local function brightened(block, parts, steps)
  local codes = tensor.range(0, 255, {dtype = "int32"})
  local moved = tensor.where(codes:gt(1) & codes:lt(255), (codes + steps):clamp(1, 255), codes):to("uint8")
  local changed = setmetatable({}, {__index = block})
  for _, part in ipairs(parts) do changed[part] = moved[block[part]:to("int32") + 1] end
  return changed
end

---@param catalogue nephos.Catalogue
---@param days nephos.Tensor
---@param block nephos.Block of those days
---@param assigned nephos.Assigned
---@return table part as much of a catalogue as classes are found from
local function as_catalogue(catalogue, days, block, assigned)
  local windows = block.windows:to("int64")
  return {settings = catalogue.settings, stations = catalogue.stations,
    days = {station = catalogue.days.station[days], midnight = catalogue.days.midnight[days]},
    slices = {day = windows:select(2, 1), first = windows:select(2, 2), last = windows:select(2, 3),
      cluster = assigned.clusters, probability = assigned.probabilities, strangeness = assigned.strangeness},
    embeddings = function() return assigned.embeddings end}
end

---How each class's share answers to the logarithm of the gain. Raises outside failures.
---@param catalogue nephos.Catalogue
---@param tally nephos.Tally
---@param model nephos.Trained
---@return {effects: number[], errors: number[]}
function drift.sensitivity(catalogue, tally, model)
  local _ <close> = native.scope()
  local limits, day_count = catalogue.settings.limits, #catalogue.days.midnight
  local step = math.log(limits[2] / limits[1]) / 254
  local steps = math.max(1, math.floor(math.log(TRIAL_GAIN) / step + 0.5))
  local tried = random.stream(0, "gain"):permutation(day_count):slice(1, 1, math.min(TRIAL_DAYS, day_count)):sort()
  local moved, observed = {}, 0
  for first = 1, #tried, DAYS_AT_ONCE do
    local scope <close> = native.scope()
    local days = tried:slice(1, first, math.min(first + DAYS_AT_ONCE - 1, #tried))
    local is_tried = grouping.counts(days, day_count):gt(0)
    local block, minutes = catalogue:block(days, model.parts), tally.minutes_won[is_tried[catalogue.slices.day]]
    local function minutes_by_class(change)
      local part = as_catalogue(catalogue, days, block, model:assign(brightened(block, model.parts, change)))
      return grouping.cross(minutes, part.slices.day, tally.classes_of(part), {#days, #tally.classes})
    end
    moved[#moved + 1] = scope:keep(minutes_by_class(steps) - minutes_by_class(-steps))
    observed = observed + minutes:sum():item()
  end
  local by_day = tensor.cat(moved) / (2 * steps * step * observed)
  return {effects = by_day:sum(1):totable(), errors = (by_day ^ 2):sum(1):sqrt():totable()}
end

return drift
