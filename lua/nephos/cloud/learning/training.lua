-- `cloud train`: the autoencoder, and then F, P, G and D by the paper's Algorithm 1. Raises outside failures.
local Networks = require "nephos.cloud.learning.networks"
local augment = require "nephos.cloud.learning.augment"
local check = require "nephos.check"
local checkpoint = require "nephos.train.checkpoint"
local dataset = require "nephos.cloud.learning.dataset"
local digest = require "nephos.digest"
local failure = require "nephos.failure"
local files = require "nephos.files"
local image = require "nephos.image"
local loss = require "nephos.loss"
local native = require "nephos.native"
local optim = require "nephos.optim"
local overwrite = require "nephos.overwrite"
local photographs = require "nephos.cloud.learning.photographs"
local predictor = require "nephos.cloud.learning.predictor"
local presets = require "nephos.cloud.learning.presets"
local progress = require "nephos.progress"
local random = require "nephos.random"
local ranks = require "nephos.ranks"
local scenes = require "nephos.cloud.learning.scenes"
local schedule = require "nephos.cloud.learning.schedule"
local tensor = require "nephos.tensor"
local train = require "nephos.train"
local train_autoencoder = require "nephos.cloud.learning.autoencoder_training"

local training = {}

local WEIGHT_DECAY, ROUND_PICTURES = 5e-5, 1024

---This rank's share of a step's pictures. There are no more photographs than synthetic ones.
---@class nephos.cloud.TrainingBatch
---@field synthetic {share: nephos.Share, pictures: nephos.Tensor, latent: nephos.Tensor}
---@field real? {share: nephos.Share, pictures: nephos.Tensor, noise: nephos.Stream[]}

---One pass over both kinds of picture gives batch norm the statistics that it will use for both later.
---@param networks nephos.cloud.Networks
---@param batch nephos.cloud.TrainingBatch
---@return nephos.Tensor of_synthetic
---@return nephos.Tensor? of_real
local function find_features(networks, batch)
  local synthetic, real = batch.synthetic, batch.real
  if not real then return synthetic.share:run(networks.F, synthetic.pictures) end
  local both, count = synthetic.share:joined(real.share), #synthetic.pictures
  if real.share.idle then
    local features = both:run(networks.F, synthetic.pictures)
    return features, features:slice(1, 1, 1)
  end
  local features = both:run(networks.F, tensor.cat({synthetic.pictures, real.pictures}, 1))
  return features:slice(1, 1, count), features:slice(1, count + 1)
end

---Lines 9 to 12 of Algorithm 1. G, F and P step together, against the D that line 9 leaves.
---@param networks nephos.cloud.Networks
---@param adam nephos.Adam of all four networks; it moves only those that have gradients
---@param batch nephos.cloud.TrainingBatch
---@param lambda number
---@return nephos.Tensor loss P's
---@return table<string, nephos.Tensor> terms
function training.step(networks, adam, batch, lambda)
  local synthetic, real = batch.synthetic, batch.real
  local of_synthetic, of_real = find_features(networks, batch)
  local predicted = synthetic.share:run(networks.P, of_synthetic)
  local control_loss = synthetic.share:mean(loss.mse(predicted, synthetic.latent))
  local total, terms = control_loss, {l1 = synthetic.share:mean((predicted:detach() - synthetic.latent):abs():mean())}
  if real and of_real then
    -- The features keep their values, but only lambda of G's gradient reaches F.
    local damped = of_real:detach() + (of_real - of_real:detach()) * lambda
    local drawn = real.share:run(networks.draw, networks, damped, real.noise)
    terms.discriminator = real.share:mean(loss.binary_cross_entropy(networks.D(real.pictures * 2 - 1), 1)
      + loss.binary_cross_entropy(networks.D(drawn:detach()), 0))
    train.backward(terms.discriminator, adam.parameters)
    adam:step()
    terms.generator = -real.share:mean(loss.binary_cross_entropy(networks.D(drawn), 0))
    total = total + terms.generator
  end
  train.backward(total, adam.parameters)
  networks.D:zero_grad()
  adam:step()
  return control_loss, terms
end

---Encodes every training scene from each side, plain and mirrored, and sets the networks' standardisation from them.
---@param networks nephos.cloud.Networks
---@param data nephos.cloud.Dataset
---@param given table
---@return nephos.Tensor latent pictures x 2 x latent size, standardised, on the CPU
local function encode_scenes(networks, data, given)
  local scope <close> = native.scope()
  local share = train.share(data.training)
  local own = tensor.zeros{#share.rows, #dataset.SIDES * 2, networks.autoencoder.latent_size}
  local bar <close> = progress.start("Encoding controls", #share.rows, {quiet = given.quiet})
  for i, scene in ipairs(share.rows) do
    local _ <close> = native.scope()
    local peaks, bells = nil, {}
    for _, side in ipairs(dataset.SIDES) do
      for _, mirrored in ipairs{false, true} do
        peaks, bells[#bells + 1] = scenes.factors(data.recipe, scenes.oriented(scene.drawn, side, mirrored))
      end
    end
    own[i] = networks.autoencoder:encode(peaks:reshape(1, 1, 1, -1):to(given.device),
      tensor.stack(bells):to(given.device)):to("cpu")
    bar:advance()
  end
  local latent = share:gather(own)
  local mean = latent:mean{1, 2}
  local spread = ((latent - mean) ^ 2):mean():sqrt()
  networks.latent_mean:set(mean:to(given.device))
  networks.latent_spread:set(spread:item())
  return scope:keep(((latent - mean) / spread):reshape(-1, 2, latent:size(3)))
end

---@param data nephos.cloud.Dataset
---@param latent nephos.Tensor from `encode_scenes`
---@param sample integer
---@param preset nephos.cloud.TrainingPreset
---@param stream nephos.Stream
---@return nephos.Tensor picture
---@return nephos.Tensor latent
local function synthetic_example(data, latent, sample, preset, stream)
  local sides = dataset.SIDES
  local scene, side = data.training[(sample - 1) // #sides + 1], sides[(sample - 1) % #sides + 1]
  local picture = data:picture(scene, side)
  picture = stream:chance(preset.as_photograph)
    and augment.as_photograph(picture, dataset.depth(scene, side), preset.picture, stream)
    or image.resize(picture, preset.picture, preset.picture)
  if preset.mirror and stream:chance(0.5) then return picture:flip(2), latent[sample][2] end
  return picture, latent[sample][1]
end

---@param photos nephos.Tensor[]
---@param count integer in the whole step
---@param side integer
---@param stream nephos.Stream the step's own
---@param device string
---@return {share: nephos.Share, pictures: nephos.Tensor, noise: nephos.Stream[]}
local function real_examples(photos, count, side, stream, device)
  local share, pictures, streams = train.share(count), {}, {}
  for i, place in ipairs(share.rows) do
    streams[i] = stream:fork(place)
    pictures[i] = augment.random_square(photos[streams[i]:integer(1, #photos)], side, streams[i])
  end
  return {share = share, pictures = tensor.stack(pictures):to(device), noise = streams}
end

---@param values table<any, nephos.Tensor>
---@return string digest short enough for a message
local function digest_of(values)
  local parts = {}
  for i, key in ipairs(check.sorted_keys(values)) do parts[i] = digest(values[key]:to("cpu")) end
  return digest(table.concat(parts)):sub(1, 12)
end

local function autoencoder_folder(given) return given.output .. "/autoencoder" end

---An autoencoder has only convolutions, so one from another grid fits too.
---@param recipe nephos.cloud.Recipe
---@param given table
---@return {state: table<string, nephos.Tensor>, losses: number[]}
local function autoencoder_for(recipe, given)
  if not given.autoencoder then return train_autoencoder(autoencoder_folder(given), recipe, given) end
  local earlier = failure.unwrap(predictor.load(given.autoencoder, {device = "cpu"}))
  if earlier.recipe.preset ~= recipe.preset then
    failure.raise("the autoencoder of %s is for scenes of the preset %s, not %s", given.autoencoder,
      earlier.recipe.preset, recipe.preset)
  end
  return {state = earlier.networks.autoencoder:state(), losses = earlier.autoencoder_losses}
end

---@param given table whose output folder is locked
local function claim_folder(given)
  local model_path, log_path = checkpoint.paths(given.output)
  overwrite.check(model_path, checkpoint.is_model, true)
  overwrite.check(log_path, checkpoint.is_log, true)
  files.remove_partial(given.output)
  if files.kind(autoencoder_folder(given)) == "directory" then files.remove_partial(autoencoder_folder(given)) end
  if given.force and not given.autoencoder then
    -- Left beside a new autoencoder, the old model would keep this run from being resumed.
    os.remove(model_path)
    os.remove(log_path)
  end
end

---Only the first rank fetches F's weights. The others get them as training starts.
---@param recipe nephos.cloud.Recipe
---@param architecture nephos.cloud.Architecture
---@param given table
---@return nephos.cloud.Networks
local function first_networks(recipe, architecture, given)
  local pretrained, networks = {weights = given.weights ~= "random" and given.weights or nil, quiet = given.quiet}, nil
  random.seed(given.seed)
  ranks.on_first(function() networks = Networks(recipe, architecture, pretrained) end)
  return networks or Networks(recipe, architecture)
end

---@param source string a data set's folder
---@param given table resolved options
---@return table summary
function training.run(source, given)
  local _ <close> = native.scope()
  local preset, data = presets[given.preset], dataset.open(source, given.scenes)
  check.that(given.lambda == 0 or given.photos,
    "the adversarial branch needs real photographs: give --photos FOLDER, or --lambda 0 to train without it")
  check.that(not (given.autoencoder and given.autoencoder_steps),
    "give --autoencoder to take a trained one, or --autoencoder-steps to train one, not both")
  local real, skipped = {}, {}
  if given.lambda > 0 then real, skipped = photographs.for_training(given.photos, preset.picture, given.quiet) end

  -- Missing weights and foreign files are refused before the autoencoder's minutes are spent.
  local architecture = {backbone = given.backbone, picture = preset.picture, adversary_width = preset.adversary_width}
  local networks = first_networks(data.recipe, architecture, given)
  local _ <close> = ranks.lock_folder(given.output)
  ranks.on_first(claim_folder, given)

  local autoencoder = autoencoder_for(data.recipe, given)
  networks:to(given.device).autoencoder:load_state(autoencoder.state)
  local adam, epochs = optim.Adam(networks:parameters(), {weight_decay = WEIGHT_DECAY}), given.epochs or preset.epochs
  local run <close> = train.start{folder = given.output, model = networks, optimizer = adam, epochs = epochs,
    samples = #data.training * #dataset.SIDES, batch = given.batch, seed = given.seed, force = given.force,
    quiet = given.quiet, notes = {recipe = data.recipe, architecture = architecture, losses = autoencoder.losses},
    settings = {preset = given.preset, backbone = given.backbone, weights = given.weights, lambda = given.lambda,
      -- A constant learning rate lets a run be extended.
      epochs = preset.anneal and epochs or nil,
      size = data.recipe.size, scenes = data.count, scenes_seed = data.seed, photographs = digest_of(real),
      autoencoder = digest_of(autoencoder.state)}}

  local latent
  for round in run:each_round(ROUND_PICTURES) do
    latent = latent or encode_scenes(networks, data, given)
    for _, samples in ipairs(round.batches) do
      local _ <close> = native.scope()
      local share, pictures, targets = train.share(samples), {}, {}
      for i, sample in ipairs(share.rows) do
        pictures[i], targets[i] = synthetic_example(data, latent, sample, preset, round.random:fork(sample))
      end
      adam.learning_rate = schedule(run, preset.learning_rate, preset.anneal)
      run:record(training.step(networks, adam, {
        synthetic = {share = share, pictures = tensor.stack(pictures):to(given.device),
          latent = tensor.stack(targets):to(given.device)},
        real = real[1] and real_examples(real, math.ceil(#samples * preset.photographs_share), preset.picture,
          round.random:fork("step", run.step), given.device),
      }, given.lambda))
    end
  end
  return {model = given.output, preset = given.preset, lambda = given.lambda, scenes = #data.training,
    photographs = #real, skipped = skipped[1] and skipped, epochs = run.epoch, steps = run.step, batch = run.batch,
    latent_size = networks.autoencoder.latent_size, autoencoder_loss = autoencoder.losses[#autoencoder.losses],
    loss = run.history.loss[run.epoch], device = given.device}
end

return training
