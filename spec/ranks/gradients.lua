-- Run on several ranks by ranks_spec.lua. Each rank finds every case's gradients alone, and then with the others.
local InvertedBlock = require "nephos.models.inverted_block"
local Networks = require "nephos.cloud.learning.networks"
local nephos = require "nephos"
local scenes = require "nephos.cloud.learning.scenes"
local take_step = require "nephos.cloud.learning.training_step"

local nn, train, ranks = nephos.nn, nephos.train, nephos.ranks
local device, compared = arg[1] or "cpu", 0

---Each sample's values depend on its number alone.
local function inputs(rows, views, shape)
  local streams = {}
  for view = 1, views do
    for _, row in ipairs(rows) do streams[#streams + 1] = nephos.random.stream(7, row, view) end
  end
  return nephos.random.rand_each(streams, {#streams, table.unpack(shape)}, {device = device}), streams
end

local function gradients(model, found, prefix)
  for name, values in pairs(model:state()) do
    local gradient = values:grad()
    found[prefix .. name] = (gradient or values):clone()
  end
  return found
end

local function clustering(batch, dtype)
  local encoder = nn.Sequential{nn.ConvNorm(1, 4, 3, {max_pool = {size = 2, stride = 2, padding = 0}}),
    nephos.models.ResidualBlock(4, 6, 2), function(x) return x:flatten(2) end}
  encoder.features = 24
  local model = nephos.models.ContrastiveClustering(encoder, {clusters = 3, hidden = 8}):to(dtype):to(device)
  local share = train.share(batch)
  local output = share:forward(model:train{views = 2}, inputs(share.rows, 2, {8, 8, 1}):to(dtype))
  local penalty = (model:parameters()[1] ^ 2):mean()
  local loss = nephos.loss.instance(output.projections:split(2)) + nephos.loss.cluster(output.probabilities:split(2))
    + penalty
  train.backward(loss, model:parameters())
  local predicted = train.predict(model, batch, 2, function(first, last)
    return inputs(nephos.range(first, last):totable(), 1, {8, 8, 1}):to(dtype)
  end, {shared = true})
  return gradients(model, {loss = loss, predicted = predicted.projections}, "")
end

local function fused_blocks(batch)
  local function block(channels, size, options)
    return InvertedBlock(nn.ConvNorm(channels, 16, size, {activation = "relu6"}), 8, options)
  end
  local model = nn.Sequential{block(3, 3, {stride = 2}), block(8, 1, {stride = 1, residual = true})}
  local share = train.share(batch)
  local loss = share:mean((share:run(model, (inputs(share.rows, 1, {8, 8, 3}))) ^ 3):mean())
  train.backward(loss, model:parameters())
  return gradients(model, {loss = loss}, "")
end

local function algorithm_1(batch, photographs)
  local networks = Networks(scenes.recipe(16, "fast"), {backbone = "mobilenetv2", picture = 64, adversary_width = 2})
  networks.F = nn.ConvNorm(3, networks.F.channels, 3, {stride = 32})
  local synthetic, real, found, steps = train.share(batch), train.share(photographs), {}, 0
  local recorder = {parameters = networks:parameters(), step = function()
    steps = steps + 1
    gradients(networks, found, "step " .. steps .. ": ")
  end}
  local pictures, noise = inputs(real.rows, 1, {64, 64, 3})
  local loss, terms = take_step(networks, recorder, {real = {share = real, pictures = 1 - pictures, noise = noise},
    synthetic = {share = synthetic, pictures = inputs(synthetic.rows, 1, {64, 64, 3}),
      latent = inputs(synthetic.rows, 1, {32})}}, 0.3)
  found.loss, found.terms = loss, nephos.stack{terms.l1, terms.generator, terms.discriminator}
  return found
end

local function k_means(count)
  local points = inputs(nephos.range(1, count):totable(), 1, {3}):to("float64")
  local centres, labels = train.k_means(points, 2 + count // 20, nephos.random.stream(0), 2, {shared = true})
  return {centres = centres, labels = labels}
end

local function compare(name, tolerance, case, ...)
  local _ <close> = nephos.scope()
  nephos.seed(1)
  local expected = ranks.alone(case, ...)
  nephos.seed(1)
  local found = case(...)
  for key, wanted in pairs(expected) do
    -- A bias before a batch norm has a gradient of 0, of which only rounding is left.
    local difference, scale = (found[key] - wanted):abs():max():item(), wanted:abs():max():item() + 0.01
    assert(difference <= tolerance * scale, ("%s: %s differs by %g in %g"):format(name, key, difference, scale))
    compared = compared + 1
  end
end

for _, batch in ipairs{6, 7, 2} do
  if device == "cpu" then
    compare("clustering of " .. batch, 1e-10, clustering, batch, "float64")
    compare("fused blocks of " .. batch, 1e-3, fused_blocks, batch)
  elseif batch ~= 6 then
    compare("clustering of " .. batch, 1e-3, clustering, batch, "float32")
  end
end
if device == "cpu" then
  compare("Algorithm 1 on 5 and 4", 1e-3, algorithm_1, 5, 4)
  compare("Algorithm 1 on 2 and 1", 1e-3, algorithm_1, 2, 1)
  compare("k-means of 101", 1e-10, k_means, 101)
  compare("k-means of 2", 1e-10, k_means, 2)
end
local devices = ranks.gather_values(require("nephos.native").describe_device(device).model)
if ranks.is_first() then print(("%d tensors agree on %s"):format(compared, table.concat(devices, ", "))) end
