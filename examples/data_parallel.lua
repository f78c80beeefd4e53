-- A training loop of one's own, on any number of ranks. The three marked lines are all that several ranks need.
-- It learns which of three spirals a point is on. Running it again resumes it, also on another number of ranks.
--
--   mpirun -n 4 nephos lua examples/data_parallel.lua OUT [EPOCHS]
local nephos = require "nephos"
local nn = nephos.nn

local out, epochs = assert(arg[1], "usage: data_parallel.lua OUT [EPOCHS]"), math.tointeger(arg[2] or 10)

local POINTS, stream = 6000, nephos.random.stream(0)
local spirals, radii = nephos.range(1, POINTS, {dtype = "int64"}) % 3 + 1, stream:rand{POINTS} + 0.1
local angles = radii * 6 + spirals * (2 * math.pi / 3) + stream:randn{POINTS} / 5
local points = nephos.stack({radii * angles:cos(), radii * angles:sin()}, 2)

local model = nn.Sequential{nn.Linear(2, 64), nn.BatchNorm(64, {activation = "relu"}), nn.MLP{64, 64, 3}}:to("auto")
local optimizer = nephos.optim.Adam(model:parameters(), {learning_rate = 3e-3})
local run <close> = nephos.train.start{folder = out, model = model, optimizer = optimizer, samples = POINTS,
  batch = 100, epochs = epochs}

for round in run:each_round(2000) do
  for _, rows in ipairs(round.batches) do
    local _ <close> = nephos.scope()
    local share = nephos.train.share(rows)                                           -- this rank's part of the batch
    local scores = share:forward(model, points:gather(1, share.rows):to(run.device)) -- the whole batch's outputs
    local loss = nephos.loss.cross_entropy(scores, spirals:gather(1, rows):to(run.device))
    nephos.train.backward(loss, optimizer.parameters)                                -- the whole batch's gradients
    optimizer:step()
    run:record(loss)
  end
end

if nephos.ranks.is_first() then
  print(("Loss %.4f after %d steps; ranks: %d"):format(run.history.loss[run.epoch], run.step, nephos.ranks.count()))
end
