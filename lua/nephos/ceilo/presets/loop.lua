-- The training loop. A copy of this file works as an --experiment.
local block = require "nephos.ceilo.block"
local check = require "nephos.check"
local native = require "nephos.native"
local train = require "nephos.train"

-- `prepare` sees at most this many coming slices, so that comparing them all stays cheap in a large archive. Without
-- it, rounds are shorter, since a checkpoint must wait for the end of one.
local MOST_PREPARED, MOST_UNPREPARED = 8192, 1024

---@param self nephos.Experiment
---@param run nephos.Run
---@param data nephos.Block
return function(self, run, data)
  local model, optimizer, share = run.model, run.optimizer, nil
  model:train{views = 2}
  local function find_gradients(views)
    local losses, total = self:loss(share:forward(model, views)), nil
    for _, name in ipairs(check.sorted_keys(losses)) do total = total and total + losses[name] or losses[name] end
    train.backward(total, optimizer.parameters)
    losses.loss = total
    return losses
  end
  -- Replaying would freeze the branches and schedules of a user's own code.
  if self.settings.experiment == "none" then find_gradients = train.replayable(find_gradients) end

  for round in run:each_round(self.prepare and MOST_PREPARED or MOST_UNPREPARED) do
    if self.prepare then self:prepare(model, block.slices(data, round.samples)) end
    for _, rows in ipairs(round.batches) do
      local _ <close> = native.scope()
      share = train.share(rows)
      local losses = find_gradients(self:views(block.slices(data, share.rows), round.random))
      optimizer:step()
      run:record(losses.loss, losses)
    end
  end
end
