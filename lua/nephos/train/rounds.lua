-- The order of a run's samples. Each epoch is shuffled afresh, and cut into rounds of nearly equal length.
local native = require "nephos.native"
local random = require "nephos.random"

local rounds = {}

---@class nephos.Round
---@field epoch integer from 1
---@field batches integer[][] sample numbers; a last batch of the epoch that would be short is left out
---@field samples integer[] the same, in one list
---@field random nephos.Stream the epoch's own; fork it by sample
---@field following fun(): nephos.Round? the next round, for reading ahead

---@class nephos.RoundPlan
---@field batches integer in an epoch
---@field package length integer batches in a round
---@field package run nephos.Run
---@field package shuffled? {epoch: integer, order: nephos.Tensor}
local Plan = {}
Plan.__index = Plan

---@param run nephos.Run
---@param most integer samples in a round
---@return nephos.RoundPlan
function rounds.plan(run, most)
  local batches = math.min(run.samples // run.batch, run.planned_steps)
  local count = math.ceil(batches / math.max(most // run.batch, 1))
  return setmetatable({run = run, batches = batches, length = math.ceil(batches / count)}, Plan)
end

---@param epoch integer
---@param done integer batches of it that are finished
---@return nephos.Round
function Plan:round(epoch, done)
  local _ <close> = native.scope()
  local run, stream = self.run, random.stream(self.run.seed, "epoch", epoch)
  if not self.shuffled or self.shuffled.epoch ~= epoch then
    self.shuffled = {epoch = epoch, order = native.unscope(stream:fork("order"):permutation(run.samples))}
  end
  local last = math.min((done // self.length + 1) * self.length, self.batches)
  local samples = self.shuffled.order:slice(1, done * run.batch + 1, last * run.batch)
  local function following()
    if last < self.batches then return self:round(epoch, last) end
    return epoch < run.epochs and self:round(epoch + 1, 0) or nil
  end
  return {epoch = epoch, batches = samples:reshape(-1, run.batch):totable(), samples = samples:totable(),
    random = stream, following = following}
end

return rounds
