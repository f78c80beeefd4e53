-- The default recipe: a small network on noise-screened backscatter, with augmentations that follow the physics.
-- A copy of this file works as an --experiment.
local grid = require "nephos.ceilo.grid"
local image = require "nephos.image"
local models = require "nephos.models"
local random = require "nephos.random"
local tensor = require "nephos.tensor"
local train = require "nephos.train"

local HEIGHT, WIDTH = grid.SCREENED_ROWS, 32

---@class nephos.FastPreset: nephos.Experiment
local fast = {
  settings = {
    image = "screened",
    clusters = 32,
    steps = 200,
    shortest_window = 0.4, -- as a share of the slice
    height_stretch = 0.15,
    calibration = 2.5, -- the largest factor, up or down
    noise = 1e-6, -- the largest standard deviation at 10 km, in m-1 sr-1
    neighbours = 5,
  },
}

function fast:model()
  return models.ContrastiveClustering(models.SmallNet{height = HEIGHT}, {clusters = self.settings.clusters})
end

---@param self nephos.Experiment
---@param slices nephos.Slice[]
---@param boxes number[][]
---@return nephos.Tensor images log backscatter, from 0 at the lower limit to 1 at the upper
local function crop(self, slices, boxes)
  local levels = (tensor.range(-1, 254) / 254):relu():unsqueeze(2)
  return image.crop(slices[1].block.screened, boxes, HEIGHT, WIDTH, {palette = levels, device = self.device})
end

function fast:input(slices)
  local boxes = {}
  for i, slice in ipairs(slices) do boxes[i] = {slice.image, slice.first - 1, slice.last, 0, HEIGHT} end
  return crop(self, slices, boxes):to(self.dtype)
end

---Finds each slice's near neighbours at other stations or, if there is only one, on other days. Pairing with them
---stops the network from telling instruments apart.
function fast:prepare(model, slices)
  local features = train.predict(model.encoder, #slices, 256, function(first, last)
    return self:input(table.move(slices, first, last, 1, {}))
  end)
  local numbers, stations, days = {}, {}, {}
  for i, slice in ipairs(slices) do
    numbers[slice.day.station] = numbers[slice.day.station] or i
    stations[i], days[i] = numbers[slice.day.station], slice.image
  end
  local groups = tensor.tensor(stations)
  if groups:max():item() == 1 then groups = tensor.tensor(days) end
  self.partners = {}
  for i, near in ipairs(train.nearest_neighbours(features:to("float32"), groups, self.settings.neighbours)) do
    for rank, other in ipairs(near) do near[rank] = slices[other] end
    self.partners[slices[i].key] = near
  end
end

---A part of the slice, perhaps backwards in time, and stretched in height from the ground.
local function random_box(slice, settings, stream)
  local length = slice.last - slice.first + 1
  local window = length * stream:uniform(settings.shortest_window, 1)
  local left = slice.first - 1 + stream:uniform(0, length - window)
  local right = left + window
  if stream:chance(0.5) then left, right = right, left end
  return {slice.image, left, right, HEIGHT * stream:uniform(-settings.height_stretch, settings.height_stretch), HEIGHT}
end

---Another instrument's view of the same air: its own calibration, and noise that grows with height squared.
local function vary_instrument(images, settings, streams)
  local low, span = settings.limits[1], math.log(settings.limits[2] / settings.limits[1])
  local gains, noises = {}, {}
  for i, stream in ipairs(streams) do
    gains[i], noises[i] = settings.calibration ^ stream:uniform(-1, 1), stream:uniform(0, settings.noise / low)
  end
  local growth = (grid.screened_edges():slice(1, 2):flip(1):to("float32"):reshape(HEIGHT, 1, 1) / 1e4) ^ 2
  local here = {device = images:device()}
  local spread = (tensor.tensor(noises):reshape(-1, 1, 1, 1) * growth):to(here.device)
  local noise = random.randn_each(streams, images:shape(), here) * spread
  local beta = (images * span):exp() * tensor.tensor(gains, here):reshape(-1, 1, 1, 1) + noise
  return (beta:maximum(1):log() / span):minimum(1)
end

function fast:views(slices, epoch_random)
  local boxes, streams = {}, {}
  for view = 1, 2 do
    for i, slice in ipairs(slices) do
      local stream, at = epoch_random:fork(slice.key, view), (view - 1) * #slices + i
      local partners = view == 2 and self.partners and self.partners[slice.key] or {}
      local shown = #partners > 0 and partners[stream:integer(1, #partners)] or slice
      boxes[at], streams[at] = random_box(shown, self.settings, stream), stream
    end
  end
  return vary_instrument(crop(self, slices, boxes), self.settings, streams):to(self.dtype)
end

return fast
