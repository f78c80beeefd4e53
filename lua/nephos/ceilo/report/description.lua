-- A group of slices' weather in plain words. docs/report.md lists these rules.
local description = {}

---@class nephos.report.Weather means over a group's slices; NaN where nothing was measured
---@field cloud number the share of profiles that have any
---@field layers number[] the same in each of LAYERS
---@field precipitation number the share of profiles
---@field aerosol number[] the median backscatter in 0.1-0.6, 0.6-1.5 and 1.5-3.5 km, in m-1 sr-1
---@field bases number[] the quartiles of the lowest cloud base, in metres

local LAYERS = {{0, 300}, {300, 1000}, {1000, 2000}, {2000, 4000}, {4000, 7000}, {7000, 10000}}
local AEROSOL_TOPS = {600, 1500, 3500}

-- Shares of profiles. Cover follows the oktas of an observer's report.
local CLEAR, FEW, SCATTERED, BROKEN = 0.5 / 8, 2.5 / 8, 4.5 / 8, 7.5 / 8
local SOME, MOST, STEADY = 0.2, 0.5, 0.75

-- Metres.
local FOG, LOW, MIDDLE = 150, 2000, 6000

-- m-1 sr-1. Clean air alone scatters about 1e-7 at a ceilometer's wavelength.
local AEROSOL, HAZE = 4e-7, 1e-6

---@param metres number
---@return string
local function height(metres)
  if metres < 950 then return ("%.0f m"):format(math.max(metres + 50, 100) // 100 * 100) end
  return ("%g km"):format(metres < 3000 and (metres + 50) // 100 / 10 or (metres + 250) // 500 / 2)
end

local function cover(share)
  return share < FEW and "a little" or share < SCATTERED and "scattered" or share < BROKEN and "broken" or "overcast"
end

local function level(metres)
  return metres < LOW and "low" or metres < MIDDLE and "mid-level" or "high"
end

---@param weather nephos.report.Weather
---@return string
local function lowest_cloud(weather)
  local lower, base, upper = table.unpack(weather.bases)
  if base < FOG and weather.precipitation < SOME then
    return (upper < FOG and "fog" or "fog or very low cloud") .. (weather.cloud < STEADY and " at times" or "")
  end
  if upper - lower > 1000 and upper > 2 * lower then
    if weather.cloud < FEW then return "a little cloud at various heights" end
    return ("%s cloud with bases from %s to %s"):format(cover(weather.cloud), height(lower), height(upper))
  end
  return ("%s %s cloud near %s"):format(cover(weather.cloud), level(base), height(base))
end

---Heavy precipitation scatters like cloud, so it hides the base. What can be told is how high the signal goes.
---@param weather nephos.report.Weather
---@return boolean
local function is_downpour(weather)
  return weather.precipitation >= MOST and weather.layers[1] >= SOME
end

---@param weather nephos.report.Weather
---@return string
local function downpour(weather)
  local top = LAYERS[1][2]
  for layer, span in ipairs(LAYERS) do top = weather.layers[layer] >= MOST and span[2] or top end
  return "precipitation to the ground, from cloud below " .. height(top)
end

---@param weather nephos.report.Weather
---@return string? phrase for the layers that are often cloudy, and lie well above the usual base
local function cloud_above(weather)
  local bottom, top
  for layer, span in ipairs(LAYERS) do
    local well_above = span[1] > math.max(weather.bases[3] + 600, 1.3 * weather.bases[3])
    if well_above and weather.layers[layer] >= FEW then bottom, top = bottom or span[1], span[2] end
  end
  return bottom and ("more cloud at %d–%d km"):format(bottom // 1000, top // 1000)
end

---Cloud would pass for aerosol, so only the layers below it count. Light aerosol is named only in fine weather.
---@param weather nephos.report.Weather
---@return string?
local function aerosol(weather)
  local top, strongest, cloudy = 0, 0, weather.cloud >= FEW
  for layer, metres in ipairs(AEROSOL_TOPS) do
    if cloudy and weather.bases[1] < metres then break end
    if weather.aerosol[layer] >= AEROSOL then top, strongest = metres, math.max(strongest, weather.aerosol[layer]) end
  end
  if strongest >= HAZE then return "haze up to " .. height(top) end
  return not cloudy and top > 0 and "light aerosol up to " .. height(top) or nil
end

---@param weather nephos.report.Weather
---@return string phrase such as "broken low cloud near 600 m, with precipitation"
function description.of(weather)
  if weather.cloud ~= weather.cloud then return "nothing measured" end
  local wet, extras = weather.cloud >= FEW and weather.precipitation >= SOME, {}
  if is_downpour(weather) then return downpour(weather) end
  local main = weather.cloud < CLEAR and "clear sky" or weather.cloud < FEW and "mostly clear" or lowest_cloud(weather)
  extras[1] = main == "mostly clear" and lowest_cloud(weather) or nil
  extras[#extras + 1] = wet and (weather.precipitation >= MOST and "precipitation" or "precipitation at times")
    or aerosol(weather)
  extras[#extras + 1] = cloud_above(weather)
  return #extras == 0 and main or main .. ", with " .. table.concat(extras, " and ")
end

---@param weather nephos.report.Weather
---@return boolean has_base whether its bases say where its cloud is
function description.has_base(weather)
  return weather.cloud >= CLEAR and not is_downpour(weather)
end

return description
