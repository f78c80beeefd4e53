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
    model = chosen:model():load_state(stored.model):to(resolved.device)}, Trained)
end

---@param what string for the message
---@param settings nephos.SliceSettings
function Trained:check_preprocessing(what, settings)
  local differences = stored_format.differences({limits = self.settings.limits, colours = self.settings.colours},
    {limits = settings.limits, colours = settings.colours or self.settings.colours})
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
---@field clusters integer[] from 1
---@field probabilities number[] of that cluster
---@field features nephos.Tensor

---@param days nephos.Block with the part that `settings.image` names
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
  return {slices = slices, clusters = output.probabilities:argmax(2):totable(),
    probabilities = output.probabilities:max(2):totable(), features = output.features:to("cpu")}
end

---@param data nephos.Store
---@param parts string[] to read beside the model's own
---@param quiet boolean
---@param visit fun(assigned: nephos.Assigned)
function Trained:assign_store(data, parts, quiet, visit)
  local bar <close> = progress.start("Assigning", #data.windows, {quiet = quiet})
  data:each_block({self.settings.image, table.unpack(parts)}, function(days)
    visit(self:assign(days))
    bar:advance(#days.windows)
  end)
end

return trained
