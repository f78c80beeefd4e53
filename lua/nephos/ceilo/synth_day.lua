-- One generated day: spells of known weather, seen through the lidar equation and an instrument's noise.
local tensor = require "nephos.tensor"

local synth_day = {PROFILES = 288, GATES = 340, GATE_METRES = 30, STEP_SECONDS = 300}

synth_day.WEATHER = {"clear", "fog", "rain", "low_cloud", "middle_cloud", "high_cloud"}

local LIDAR_RATIO = 18 -- sr, of droplets

-- A layer's base, depth and peak backscatter, as ranges. Rain falls from its layer.
local LAYERS = {
  fog = {base = {-20, -10}, depth = {150, 300}, beta = {3e-4, 6e-4}},
  rain = {base = {1300, 2400}, depth = {400, 700}, beta = {1e-4, 2e-4}},
  low_cloud = {base = {600, 1400}, depth = {200, 400}, beta = {2e-4, 5e-4}},
  middle_cloud = {base = {3000, 5000}, depth = {300, 600}, beta = {4e-5, 1.2e-4}},
  high_cloud = {base = {7000, 8200}, depth = {900, 1600}, beta = {1e-5, 2.2e-5}},
}

---@param stream nephos.Stream
---@param summer number from 0 in January to 1 in July
---@return integer code
local function draw_weather(stream, summer)
  local weights = {1 + summer, 1.6 - 1.3 * summer, 1, 1.2, 1, 1}
  local left = stream:uniform(0, tensor.tensor(weights):sum():item())
  for code, weight in ipairs(weights) do
    left = left - weight
    if left < 0 then return code end
  end
  return #weights
end

---@return integer[] codes for each profile
---@return table<string, number[]> layers base, depth and beta for each profile
local function draw_spells(stream, summer)
  local codes, layers = {}, {base = {}, depth = {}, beta = {}}
  while #codes < synth_day.PROFILES do
    local code, first = draw_weather(stream, summer), #codes + 1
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

---@param stream nephos.Stream
---@param summer number from 0 in January to 1 in July
---@param gain number the instrument's error of calibration
---@return {weather: nephos.Tensor, cloud_base: nephos.Tensor, mixing_height: nephos.Tensor, beta: nephos.Tensor}
function synth_day.generate(stream, summer, gain)
  local codes, layers = draw_spells(stream, summer)
  local weather = tensor.tensor(codes, {dtype = "int8"})
  local function column(values) return tensor.tensor(values):unsqueeze(2) end
  local base, depth = column(layers.base), column(layers.depth)
  local height = (tensor.range(1, synth_day.GATES) - 0.5) * synth_day.GATE_METRES
  local hour = tensor.range(1, synth_day.PROFILES):unsqueeze(2) / 12

  local daylight = ((hour - 6) * (math.pi / 12)):sin():relu()
  local mixing = 300 + (500 + 1100 * summer) * stream:uniform(0.7, 1.2) * (-((hour - 14.5) / 4.5) ^ 2):exp()
  local aerosol = stream:uniform(5e-7, 1.5e-6) * ((mixing - height) / 70):sigmoid() + 1.3e-7 * (-height / 8000):exp()
  local within = (height - base) / depth
  local texture = (0.25 * stream:randn{synth_day.PROFILES, synth_day.GATES}):exp()
  local cloud = column(layers.beta) * (4 * within * (1 - within)):relu() * texture
  local showers = stream:uniform(6e-6, 1.2e-5) * (0.3 * stream:randn{synth_day.PROFILES, 1}):exp()
  local rain = showers * (weather:eq(3):unsqueeze(2) & height:lt(base))

  local scattering = aerosol + cloud + rain
  local optical_depth = (scattering:cumsum(2) - scattering / 2) * (LIDAR_RATIO * synth_day.GATE_METRES)
  local noise = (4e-8 + 1.2e-7 * daylight) * (height / 1e4) ^ 2 * stream:randn{synth_day.PROFILES, synth_day.GATES}
  return {
    weather = weather,
    cloud_base = base:squeeze(2):relu():masked_fill(weather:eq(1), 0 / 0),
    mixing_height = mixing:squeeze(2),
    beta = gain * (scattering * (-2 * optical_depth):exp() + noise),
  }
end

return synth_day
