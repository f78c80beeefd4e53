-- Adds a process to the cloud's time step: thick cloud turns into drizzle, which falls out.
--   nephos cloud simulate -o out --size 64 --experiment examples/cloud_drizzle.lua
local nephos = require "nephos"

-- Kessler's autoconversion, faster than in nature so that it shows within minutes.
local THRESHOLD, RATE = 1e-3, 0.01 -- kg/kg, 1/s

local function drizzle(sim)
  local fields = sim.fields
  local fallen = (fields.cloud_water - THRESHOLD):relu() * (1 - math.exp(-RATE * sim.time_step))
  fields.cloud_water:set(fields.cloud_water - fallen)
  fields.total_water:set(fields.total_water - fallen)
  -- The air keeps the heat that this water gave up as it condensed.
  local kelvin_per_water = sim.settings.latent_heat / 1005 / sim.profiles.exner:reshape(-1, 1, 1)
  fields.theta_l:set(fields.theta_l + fallen * kelvin_per_water)
end

-- Kelvin above the air: a warm field 1.4 km across, in the sun for the first 400 s.
local function warm_field(x, y, time)
  local inside = (x - 1280) ^ 2 + (y - 1280) ^ 2 < 700 ^ 2
  return inside and time < 400 and 2 or 0
end

return {heating = warm_field, processes = nephos.cloud.processes.standard(drizzle)}
