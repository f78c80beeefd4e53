-- The training loop. A copy of this file works as an --experiment.
local block = require "nephos.ceilo.block"
local check = require "nephos.check"
local native = require "nephos.native"
local replayable = require "nephos.replayable"

-- `prepare` sees at most this many coming slices, so that comparing them all stays cheap in a large archive.
local MOST_PREPARED = 8192

---@param self nephos.Experiment
---@param run nephos.Run
---@param data nephos.Block
return function(self, run, data)
  local model, optimizer = run.model, run.optimizer
  model:train{views = 2}
  local function find_gradients(views)
    local losses, total = self:loss(model(views)), nil
    for _, name in ipairs(check.sorted_keys(losses)) do total = total and total + losses[name] or losses[name] end
    optimizer:zero_grad()
    total:backward()
    losses.loss = total
    return losses
  end
  -- Replaying would freeze the branches and schedules of a user's own code.
  if self.settings.experiment == "none" then find_gradients = replayable(find_gradients) end

  for epoch in run:each_epoch() do
    local batches = epoch.batches
    local round = math.ceil(#batches / math.ceil(#batches * run.batch / MOST_PREPARED))
    for number, rows in ipairs(batches) do
      if self.prepare and (number - 1) % round == 0 then
        local coming = {}
        for i = number, math.min(number + round - 1, #batches) do
          table.move(batches[i], 1, run.batch, #coming + 1, coming)
        end
        self:prepare(model, block.slices(data, coming))
      end

      local _ <close> = native.scope()
      local losses = find_gradients(self:views(block.slices(data, rows), epoch.random))
      optimizer:step()
      run:record(losses.loss, losses)
    end
  end
end
