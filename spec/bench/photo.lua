-- read FILE [LONGEST_SIDE] | outlines FILE... | suns
local nephos = require "nephos"
local photo = require "nephos.cloud.photo"
local timing = require "timing"

nephos.threads(1)
local cases = {}

function cases.read(path, longest_side)
  return timing.measure(function()
    assert(longest_side and nephos.image.read_reduced(path, tonumber(longest_side)) or nephos.image.read(path))
  end, 3)
end

function cases.outlines(...)
  local seconds, overlaps = {}, {}
  for i, path in ipairs{...} do
    local picture = assert(photo.read(path))
    local given = assert(photo.read_mask(path:gsub("jpg$", "mask.png"), picture))
    local began = nephos.clock()
    local found = photo.find_cloud(picture)
    seconds[i] = nephos.clock() - began
    overlaps[i] = found and (found & given):sum():item() / (found | given):sum():item() or 0
  end
  return {seconds = seconds, overlaps = overlaps}
end

function cases.suns()
  local clouds, errors = {}, {}
  for seed, steps in ipairs{90, 110, 130, 100} do
    local sim <close> = nephos.cloud.Simulation{size = {48, 48, 48}, seed = seed}
    sim:step(steps)
    clouds[seed] = {cloud_water = sim:cloud().cloud_water:clone(), cell_size = sim:cloud().cell_size}
  end
  for _, elevation in ipairs{10, 35, 60} do
    for azimuth = -150, 150, 25 do
      local cloud = clouds[#errors % #clouds + 1]
      local view = {width = 240, height = 180, sun_azimuth = azimuth, sun_elevation = elevation}
      local found = photo.light({pixels = nephos.cloud.picture(cloud, view)},
        select(2, nephos.cloud.radiance(cloud, view)):lt(math.exp(-1)))
      local a, b, turn = math.rad(elevation), math.rad(found.sun_elevation), math.rad(azimuth - found.sun_azimuth)
      errors[#errors + 1] = math.deg(math.acos(math.sin(a) * math.sin(b) + math.cos(a) * math.cos(b) * math.cos(turn)))
    end
  end
  return {errors = errors}
end

timing.report(cases[arg[1]](table.unpack(arg, 2)))
