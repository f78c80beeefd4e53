-- A trained model, loaded with its preprocessing. Raises outside failures.
local block = require "nephos.ceilo.block"
local checkpoint = require "nephos.train.checkpoint"
local experiment = require "nephos.ceilo.experiment"
local failure = require "nephos.failure"
local files = require "nephos.files"
local progress = require "nephos.progress"
local store = require "nephos.ceilo.store"
local stored_format = require "nephos.stored_format"
local train = require "nephos.train"

local trained = {}

---@class nephos.Trained
---@field settings table
---@field stored nephos.Checkpoint
---@field fingerprint string of its weights
---@field parts string[] of days, which it reads
---@field slices_path string the slices that it was trained on
---@field package experiment nephos.Experiment
---@field package model nephos.Module
local Trained = {}
Trained.__index = Trained

---@param folder string
---@param resolved {experiment: string|false, device: string, quiet: boolean}
---@return nephos.Trained
function trained.load(folder, resolved)
  if not files.kind((checkpoint.paths(folder))) then
    failure.raise("%s holds no model.h5; give the folder of `nephos ceilo run` or `train`", folder)
  end
  local stored = checkpoint.read(folder)
  local settings = stored.settings
  if settings.preset ~= "fast" and settings.preset ~= "paper" then
    failure.raise("the model in %s is not for ceilometer slices", folder)
  end
  if experiment.digest(resolved.experiment) ~= settings.experiment then
    if settings.experiment == "none" then failure.raise("the model in %s had no experiment; leave it out", folder) end
    failure.raise("the model in %s needs the experiment whose SHA-256 starts %s; give that file as --experiment",
      folder, settings.experiment)
  end
  if stored.steps < stored.planned_steps and not resolved.quiet then
    progress.say(("The model in %s has had only %d of its %d steps; train again to finish")
      :format(folder, stored.steps, stored.planned_steps))
  end
  local chosen = experiment.load(settings.preset, resolved.experiment, resolved.device)
  chosen.settings = settings
  local slices = stored.notes.slices
  if slices:sub(1, 1) ~= "/" then slices = folder .. "/" .. slices end
  return setmetatable({settings = settings, stored = stored, experiment = chosen, slices_path = slices,
    fingerprint = stored.digest:sub(1, 16),
    parts = {"screened", settings.image ~= "screened" and settings.image or nil},
    model = chosen:model():load_state(stored.model):to(resolved.device)}, Trained)
end

---@param what string for the message
---@param settings nephos.SliceSettings
function Trained:check_preprocessing(what, settings)
  local own, other = {}, {}
  for _, name in ipairs{"limits", "colours", "screen"} do
    if settings[name] ~= nil then own[name], other[name] = self.settings[name], settings[name] end
  end
  local differences = stored_format.differences(own, other)
  if differences then failure.raise("%s must match how the model's own days were prepared: %s", what, differences) end
end

---@param path string
---@return nephos.Store
function Trained:open_store(path)
  local data = store.open(path)
  self:check_preprocessing(path, data.settings)
  return data
end

---@class nephos.Assigned
---@field slices nephos.Slice[]
---@field clusters nephos.Tensor int64, from 1
---@field probabilities nephos.Tensor of that cluster
---@field strangeness nephos.Tensor over 1 for a slice unlike the training data, whose class is then "unknown"
---@field embeddings nephos.Tensor a short row of unit length for each slice; like slices have a large dot product
---@field features nephos.Tensor the encoder's

---@param days nephos.Block with the parts that `parts` names
---@return nephos.Assigned
function Trained:assign(days)
  local slices = block.slices(days)
  local batch = self.settings.image == "picture" and 32 or 256
  local output = train.predict(self.model, #slices, batch, function(first, last)
    return self.experiment:input(table.move(slices, first, last, 1, {}))
  end)
  if not output.probabilities:isfinite():all():item() then
    failure.raise("the model gives probabilities that are not finite")
  end
  local probabilities = output.probabilities:to("cpu")
  return {slices = slices, clusters = probabilities:argmax(2), probabilities = probabilities:max(2),
    strangeness = 1 - probabilities:max(2), embeddings = output.projections:to("cpu"):normalize(),
    features = output.features:to("cpu")}
end

---@param data nephos.Store
---@param parts string[] to read beside the model's own
---@param quiet boolean
---@param visit fun(assigned: nephos.Assigned)
function Trained:assign_store(data, parts, quiet, visit)
  local bar <close> = progress.start("Assigning", #data.windows, {quiet = quiet})
  data:each_block({self.parts[1], self.parts[2] or self.parts[1], table.unpack(parts)}, function(days)
    visit(self:assign(days))
    bar:advance(#days.windows)
  end)
end

return trained
