-- What every training loop needs and none should repeat: shuffling, progress, checkpoints and resuming.
local check = require "nephos.check"
local checkpoint = require "nephos.train.checkpoint"
local failure = require "nephos.failure"
local files = require "nephos.files"
local native = require "nephos.native"
local overwrite = require "nephos.overwrite"
local progress = require "nephos.progress"
local random = require "nephos.random"
local stored_format = require "nephos.stored_format"
local tensor = require "nephos.tensor"

---@class nephos.RunOptions
---@field folder string gets model.h5 and log.csv
---@field model nephos.Module
---@field optimizer nephos.Adam
---@field samples integer
---@field batch? integer 128, or all the samples if they are fewer
---@field epochs? integer
---@field steps? integer instead of epochs; rounded up to whole epochs, unless one epoch is longer
---@field seed? integer 0
---@field settings? table whatever else a resumed run must share
---@field notes? table stored with the model
---@field force? boolean start afresh, replacing an earlier run
---@field quiet? boolean

---@class nephos.Run: nephos.RunOptions
---@field device string the model's
---@field epoch integer how many are finished
---@field step integer how many are finished
---@field planned_steps integer
---@field resumed_at integer the step
---@field history table<string, number[]>
---@field package sums table<string, number>
---@field package bar nephos.Progress
local Run = {}
Run.__index = Run

local DEFAULTS = {folder = false, model = false, optimizer = false, samples = false, batch = 128, epochs = false,
  steps = false, seed = 0, settings = {}, notes = {}, force = false, quiet = false}

---@param run nephos.Run
local function resume(run)
  local _ <close> = native.scope()
  local stored = checkpoint.read(run.folder)
  local differences = stored_format.differences(stored.settings, run.settings)
  if not differences and stored.steps > run.planned_steps then
    differences = ("it has trained for longer, %d epochs"):format(stored.epochs)
  end
  if not differences and stored.steps < run.planned_steps and stored.steps % (run.samples // run.batch) ~= 0 then
    differences = "it ended partway through an epoch"
  end
  if differences then
    failure.raise("%s holds another run (%s); choose another folder, or add --force to replace it", run.folder,
      differences)
  end
  native.choices(run.device, stored.choices)
  run.model:load_state(stored.model)
  run.optimizer:load_state(stored.optimizer)
  run.epoch, run.step = stored.epochs, stored.steps
  for name, values in pairs(stored.history) do run.history[name] = values:totable() end
  checkpoint.write_log(run.folder, stored.history)
end

---Begins a run, or takes up the one in its folder. Raises an outside failure if that holds a different run.
---@param options nephos.RunOptions
---@return nephos.Run run to be held with `<close>`
local function start(options)
  local run = setmetatable(check.options(options, DEFAULTS), Run)
  local samples = check.integer(run.samples, "samples", 1)
  run.batch = math.min(check.integer(run.batch, "batch", 1), samples)
  local steps_an_epoch = samples // run.batch
  if run.epochs then
    run.planned_steps = check.integer(run.epochs, "epochs", 1, 1000000) * steps_an_epoch
  else
    local steps = check.integer(run.steps, "epochs or steps", 1)
    run.planned_steps = steps <= steps_an_epoch and steps or -(-steps // steps_an_epoch) * steps_an_epoch
  end
  run.epochs = -(-run.planned_steps // steps_an_epoch)
  run.settings = check.options(nil, run.settings)
  run.settings.samples, run.settings.batch, run.settings.seed = samples, run.batch, check.integer(run.seed, "seed")
  run.epoch, run.step, run.history, run.device = 0, 0, {}, run.optimizer.parameters[1]:device()

  local model_path, log_path = checkpoint.paths(check.type(run.folder, "string", "folder"))
  local resuming = not run.force and files.kind(model_path) ~= nil
  overwrite.check(model_path, checkpoint.is_model, true)
  overwrite.check(log_path, checkpoint.is_log, run.force or resuming)
  if resuming then resume(run) end
  run.resumed_at = run.step
  run.bar = progress.start("Training", run.planned_steps, {quiet = run.quiet, done = run.step})
  if resuming and run.step < run.planned_steps then
    run.bar:say("Resuming after epoch %d of %d", run.epoch, run.epochs)
  end
  return run
end

---@param run nephos.Run
---@param steps integer in this epoch
---@param seconds number
local function finish_epoch(run, steps, seconds)
  local _ <close> = native.scope()
  run.epoch = run.epoch + 1
  local row, history = {epoch = run.epoch, steps = run.step, seconds = seconds}, {}
  for name, sum in pairs(run.sums) do row[name] = sum / steps end
  for name in pairs(row) do run.history[name] = run.history[name] or {} end
  for name, values in pairs(run.history) do
    -- A term that a schedule leaves out of an epoch counts as 0 there.
    for epoch = #values + 1, run.epoch do values[epoch] = epoch == run.epoch and row[name] or 0 end
    history[name] = tensor.tensor(values, {dtype = "float64"})
  end
  local state = run.model:state()
  for name, values in pairs(state) do
    if not values:isfinite():all():item() then
      failure.raise("training diverged in epoch %d: %s is not finite; lower the learning rate", run.epoch, name)
    end
  end
  checkpoint.write(run.folder, {settings = run.settings, notes = run.notes, epochs = run.epoch, steps = run.step,
    planned_steps = run.planned_steps, history = history, model = state, optimizer = run.optimizer:state(),
    choices = native.choices(run.device)})
  run.bar:say("Epoch %d of %d: loss %.3f, %s, %s", run.epoch, run.epochs, row.loss, progress.duration(seconds),
    run.bar:time_left())
end

---@class nephos.Epoch
---@field number integer
---@field batches integer[][] sample numbers; a last batch that would be short is left out
---@field random nephos.Stream this epoch's own; fork it by sample

---For `for epoch in run:each_epoch() do`. Each turn of the loop ends with a checkpoint.
---@return fun(): nephos.Epoch?
function Run:each_epoch()
  local began, steps = 0.0, 0
  return function()
    if steps > 0 then
      check.that(self.sums.loss, "an epoch ended with no call to run:record()")
      finish_epoch(self, steps, native.clock() - began)
    end
    if self.epoch >= self.epochs then return nil end
    local _ <close> = native.scope()
    began, steps, self.sums = native.clock(), math.min(self.samples // self.batch, self.planned_steps - self.step), {}
    local stream = random.stream(self.seed, "epoch", self.epoch + 1)
    -- Whatever draws from the default stream then also repeats in a resumed run.
    random.seed(stream:fork("default"):integer(0, 1 << 52))
    local order = stream:fork("order"):permutation(self.samples):slice(1, 1, steps * self.batch)
    return {number = self.epoch + 1, batches = order:reshape(steps, self.batch):totable(), random = stream}
  end
end

---Counts one step, and logs its loss and any named terms.
---@param loss nephos.Tensor
---@param terms? table<string, nephos.Tensor|number>
function Run:record(loss, terms)
  local value = loss:item()
  if value - value ~= 0 then
    failure.raise("training diverged at step %d: the loss is not finite; lower the learning rate, or check the loss",
      self.step + 1)
  end
  for name, term in pairs(terms or {}) do
    check.that(name ~= "epoch" and name ~= "steps" and name ~= "seconds", "a term of the loss cannot be named %s", name)
    if type(term) ~= "number" then term = term:item() end
    if name ~= "loss" then self.sums[name] = (self.sums[name] or 0) + term end
  end
  self.sums.loss, self.step = (self.sums.loss or 0) + value, self.step + 1
  self.bar:advance(1, ("loss %.3f"):format(value))
end

function Run:__close()
  local _ <close> = self.bar
end

return {start = start}
