-- One generated day: spells of known weather, seen through the lidar equation and an instrument's noise.
local tensor = require "nephos.tensor"

local synth_day = {PROFILES = 288, GATES = 340, GATE_METRES = 30, STEP_SECONDS = 300}

synth_day.WEATHER = {"clear", "fog", "rain", "low_cloud", "middle_cloud", "high_cloud", "front"}
local CLEAR, RAIN, FRONT = 1, 3, 7

local LIDAR_RATIO = 18 -- sr, of droplets

-- A layer's base, depth and peak backscatter, as ranges. Rain falls from its layer.
local LAYERS = {
  fog = {base = {-20, -10}, depth = {150, 300}, beta = {3e-4, 6e-4}},
  rain = {base = {1300, 2400}, depth = {400, 700}, beta = {1e-4, 2e-4}},
  low_cloud = {base = {600, 1400}, depth = {200, 400}, beta = {2e-4, 5e-4}},
  middle_cloud = {base = {3000, 5000}, depth = {300, 600}, beta = {4e-5, 1.2e-4}},
  high_cloud = {base = {7000, 8200}, depth = {900, 1600}, beta = {1e-5, 2.2e-5}},
}

-- A front is a deep sheet that comes down steadily, and drops streaks which do not reach the ground.
local FRONT_PROFILES, FRONT_BASES, FRONT_DEPTH, FRONT_BETA = 48, {7500, 2000}, 1500, 3e-5
local STREAK_METRES, STREAK_BETA = 1200, 1e-5

---@param stream nephos.Stream
---@param shares table<string, number>
---@return integer code
local function draw_weather(stream, shares)
  local ends = {}
  for code = 1, FRONT - 1 do ends[code] = (ends[code - 1] or 0) + shares[synth_day.WEATHER[code]] end
  local drawn, code = stream:uniform(0, ends[#ends]), 1
  while code < #ends and drawn >= ends[code] do code = code + 1 end
  return code
end

---@return integer[] codes for each profile
---@return table<string, number[]> layers base, depth and beta for each profile
local function draw_spells(stream, shares)
  local codes, layers = {}, {base = {}, depth = {}, beta = {}}
  while #codes < synth_day.PROFILES do
    local code, first = draw_weather(stream, shares), #codes + 1
    local last = math.min(first + stream:integer(36, 96), synth_day.PROFILES)
    local layer = LAYERS[synth_day.WEATHER[code]] or {base = {0, 0}, depth = {1, 1}, beta = {0, 0}}
    for name, values in pairs{base = layers.base, depth = layers.depth, beta = layers.beta} do
      local own = stream:fork(name, first)
      local level, drift = own:uniform(table.unpack(layer[name])), 0.0
      for profile = first, last do
        drift = 0.85 * drift + 0.06 * own:normal()
        values[profile] = level + drift * (layer[name][2] - layer[name][1])
      end
    end
    for profile = first, last do codes[profile] = code end
  end
  return codes, layers
end

---@param codes integer[]
---@param layers table<string, number[]>
---@param hour number of its arrival
local function add_front(codes, layers, hour)
  local before = math.floor(hour * 3600 / synth_day.STEP_SECONDS + 0.5)
  for step = 1, FRONT_PROFILES do
    local profile = before + step
    codes[profile], layers.depth[profile], layers.beta[profile] = FRONT, FRONT_DEPTH, FRONT_BETA
    layers.base[profile] = FRONT_BASES[1] + (FRONT_BASES[2] - FRONT_BASES[1]) * step / FRONT_PROFILES
  end
end

---@param stream nephos.Stream
---@param planned nephos.SynthDay
---@return {weather: nephos.Tensor, cloud_base: nephos.Tensor, mixing_height: nephos.Tensor, beta: nephos.Tensor}
function synth_day.generate(stream, planned)
  local codes, layers = draw_spells(stream, planned.shares)
  if planned.front_hour then add_front(codes, layers, planned.front_hour) end
  local weather = tensor.tensor(codes, {dtype = "int8"})
  local function column(values) return tensor.tensor(values):unsqueeze(2) end
  local base, depth = column(layers.base), column(layers.depth)
  local height = (tensor.range(1, synth_day.GATES) - 0.5) * synth_day.GATE_METRES
  local hour = tensor.range(1, synth_day.PROFILES):unsqueeze(2) / 12

  local daylight = ((hour - 6) * (math.pi / 12)):sin():relu()
  local growth = (500 + 1100 * planned.summer) * stream:uniform(0.7, 1.2)
  local mixing = 300 + growth * (-((hour - 14.5) / 4.5) ^ 2):exp()
  local aerosol = stream:uniform(5e-7, 1.5e-6) * ((mixing - height) / 70):sigmoid() + 1.3e-7 * (-height / 8000):exp()
  local within = (height - base) / depth
  local texture = (0.25 * stream:randn{synth_day.PROFILES, synth_day.GATES}):exp()
  local cloud = column(layers.beta) * (4 * within * (1 - within)):relu() * texture
  local showers = stream:uniform(6e-6, 1.2e-5) * (0.3 * stream:randn{synth_day.PROFILES, 1}):exp()
  local rain = showers * (weather:eq(RAIN):unsqueeze(2) & height:lt(base))
  if planned.front_hour then
    local streaks = (hour * (2 * math.pi / 0.5) + height / 400):sin():relu() * STREAK_BETA
    rain = rain + streaks * (weather:eq(FRONT):unsqueeze(2) & height:lt(base) & height:gt(base - STREAK_METRES))
  end

  local scattering = aerosol + cloud + rain
  local optical_depth = (scattering:cumsum(2) - scattering / 2) * (LIDAR_RATIO * synth_day.GATE_METRES)
  local noise = planned.noise * (4e-8 + 1.2e-7 * daylight) * (height / 1e4) ^ 2
    * stream:randn{synth_day.PROFILES, synth_day.GATES}
  return {
    weather = weather,
    cloud_base = base:squeeze(2):relu():masked_fill(weather:eq(CLEAR), 0 / 0),
    mixing_height = mixing:squeeze(2),
    beta = planned.gain * (scattering * (-2 * optical_depth):exp() + noise),
  }
end

return synth_day
