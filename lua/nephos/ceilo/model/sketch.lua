-- Slices as an untrained ProfileNet sees them: a space that no seed and no length of training moves. A network that
-- chose its own neighbours would drift, and its clusters would worsen with every epoch.
local autograd = require "nephos.autograd"
local check = require "nephos.check"
local models = require "nephos.models"
local native = require "nephos.native"
local profiles = require "nephos.ceilo.profiles"
local tensor = require "nephos.tensor"
local train = require "nephos.train"

local sketch = {}

local NET = models.ProfileNet()

-- Without a floor, a feature that hardly ever varies would be scaled up to noise.
local LEAST_SPREAD = 0.003

---@param levels nephos.Tensor a batch of profiles
---@return nephos.Tensor sketches
function sketch.of_levels(levels)
  return autograd.no_grad(function() return NET(levels:to("cpu")) end)
end

---@param slices nephos.Slice[] of one block, with its screened images
---@param limits number[]
---@param options? {shared?: boolean} among ranks
---@return nephos.Tensor sketches a row for each slice
function sketch.of(slices, limits, options)
  return train.predict(NET, #slices, 64, function(first, last)
    return profiles.of(table.move(slices, first, last, 1, {}), limits):to("cpu")
  end, options)
end

---Weights that give each filter and kind of feature a like say in distances. Bands keep their relative spread, and
---together count as about four features, since they are far from independent.
---@param sketches nephos.Tensor
---@return nephos.Tensor weights for each feature
function sketch.weights(sketches)
  local scope <close> = native.scope()
  local variances = ((sketches - sketches:mean(1)) ^ 2):mean(1):reshape(-1, #NET.bias)
  local weights, first = {}, 1
  for kind, count in ipairs(NET.kinds) do
    local spread = variances:slice(1, first, first + count - 1):sum(1):sqrt():maximum(LEAST_SPREAD)
    weights[kind], first = (count ^ (1 / 3) / spread):expand(count, #NET.bias), first + count
  end
  return scope:keep(tensor.cat(weights):flatten())
end

---Each slice's nearest at other stations or, if there is only one, on other days. Every rank must call it.
---@param slices nephos.Slice[]
---@param points nephos.Tensor their weighted sketches
---@param count integer
---@return nephos.Tensor neighbours
---@return nephos.Tensor squares
function sketch.neighbours(slices, points, count)
  local numbers, stations, days = {}, {}, {}
  for i, slice in ipairs(slices) do
    numbers[slice.day.station] = numbers[slice.day.station] or i
    stations[i], days[i] = numbers[slice.day.station], slice.image
  end
  local groups = tensor.tensor(#check.sorted_keys(numbers) > 1 and stations or days)
  return train.nearest_neighbours(points, groups, count, {shared = true})
end

return sketch
