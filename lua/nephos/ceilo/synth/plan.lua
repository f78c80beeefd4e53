-- What is planted in generated days: each station's place, and its climate and instrument from day to day.
local check = require "nephos.check"
local random = require "nephos.random"

local synth_plan = {}

local FIRST_DAY, YEAR_DAYS = 18262, 365.25 -- 2020-01-01, in days since 1970
local WEST, EAST, KM_A_DEGREE = 6, 15, 70
local FRONT_KM_AN_HOUR, FRONT_HOUR_IN_THE_WEST = 50, 3
local SEASON_SIZE, SWAPPED_NOISE = 0.7, 3

local SHARES = {clear = 0.26, fog = 0.14, rain = 0.14, low_cloud = 0.18, middle_cloud = 0.14, high_cloud = 0.14}
local RAIN_FOR_LOW_CLOUD = 0.1 -- at a station that joins late

---@class nephos.SynthSite
---@field id string
---@field latitude number
---@field longitude number
---@field altitude number
---@field stream nephos.Stream
---@field days nephos.SynthDay[]

---@class nephos.SynthDay
---@field number integer days since 1970
---@field summer number from 0 in January to 1 in July
---@field shares table<string, number> of each kind of weather
---@field gain number the instrument's error of calibration
---@field noise number as a multiple of the usual
---@field serial string
---@field front_hour? number when a front arrives

---What one kind gains the clear sky loses, so that the other kinds have neither a season nor a trend.
---@param resolved table options
---@param summer number
---@param years number from the middle of the record
---@param is_late boolean
---@return table<string, number>
local function shares_of(resolved, summer, years, is_late)
  local shares = {}
  for kind, share in pairs(SHARES) do shares[kind] = share end
  local function move(amount, from, to) shares[from], shares[to] = shares[from] - amount, shares[to] + amount end
  if is_late then move(RAIN_FOR_LOW_CLOUD, "low_cloud", "rain") end
  if SHARES[resolved.season] then
    move(shares[resolved.season] * SEASON_SIZE * (1 - 2 * summer), "clear", resolved.season)
  end
  if SHARES[resolved.trend] then
    move(resolved.slope / 100 * years, "clear", resolved.trend)
    check.that(shares.clear >= 0 and shares[resolved.trend] >= 0,
      "a slope of %g points a year leaves less than no %s within %d years; lower --slope", resolved.slope,
      shares.clear < 0 and "clear sky" or resolved.trend, resolved.years)
  end
  if resolved.without then shares[resolved.without] = 0 end
  return shares
end

---@param resolved table options
---@param number integer the station's, from 1
---@return nephos.SynthSite
function synth_plan.site(resolved, number)
  local span = math.floor(YEAR_DAYS * resolved.years + 0.75)
  check.that(resolved.days <= span, "%d days do not fit in %d years; raise --years", resolved.days, resolved.years)
  check.that((resolved.front or 1) <= resolved.days, "the front must come on one of the %d days", resolved.days)
  local stream = random.stream(resolved.seed, "site", number)
  local site = {id = ("0-0-0-SYN%04d"):format(number), latitude = stream:uniform(47, 55),
    longitude = stream:uniform(WEST, EAST), altitude = math.floor(stream:uniform(0, 600)) + 0.0, stream = stream,
    days = {}}
  local gain, swap_at, outage_at = 1.25 ^ stream:uniform(-1, 1), stream:uniform(0.35, 0.65), stream:uniform(0.1, 0.7)
  local is_late = resolved.outages and number % 2 == 0
  for index = 0, resolved.days - 1 do
    local elapsed, part = index * span // resolved.days, (index + 0.5) / resolved.days
    local is_out = is_late and part < 0.5 or resolved.outages and not is_late and part > outage_at
      and part < outage_at + 1 / 6
    local swapped = resolved.swap and part > swap_at
    local summer = resolved.season == "none" and 0.5 or (1 - math.cos(2 * math.pi * (elapsed - 14) / YEAR_DAYS)) / 2
    site.days[#site.days + 1] = not is_out and {
      number = FIRST_DAY + elapsed,
      summer = summer,
      shares = shares_of(resolved, summer, (elapsed - span / 2) / YEAR_DAYS, is_late),
      gain = gain * (1 + resolved.drift) ^ (elapsed / YEAR_DAYS) * (swapped and resolved.swap or 1),
      noise = swapped and SWAPPED_NOISE or 1,
      serial = ("SYN%04d%s"):format(number, swapped and "B" or "A"),
      front_hour = resolved.front == index + 1
        and FRONT_HOUR_IN_THE_WEST + (site.longitude - WEST) * KM_A_DEGREE / FRONT_KM_AN_HOUR or nil,
    } or nil
  end
  return site
end

return synth_plan
