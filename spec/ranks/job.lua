-- A small training job for ranks_spec.lua: job.lua FOLDER [MISHAP]. The mishap comes after five of its eight steps.
local native = require "nephos.native"
local nephos = require "nephos"

local ranks, folder, mishap = nephos.ranks, arg[1], arg[2]

local MISHAPS = {
  all = function() error("the disk is on fire") end,
  one = function() if ranks.number() == ranks.count() then error("the disk is on fire") end end,
  kill = function() if ranks.number() == 2 then os.execute("kill -9 " .. native.process_id()) end end,
  exit = function() if ranks.number() == 2 then os.exit(0) end end,
}

local x = nephos.random.stream(1):randn({30, 3}, {dtype = "float64"})
nephos.seed(ranks.number()) -- all must start from the first rank's weights
local model = nephos.nn.Sequential{nephos.nn.BatchNorm(3), nephos.nn.Linear(3, 1)}:to("float64")
local optimizer = nephos.optim.Adam(model:parameters(), {learning_rate = 0.1})
local run <close> = nephos.train.start{folder = folder, model = model, optimizer = optimizer, samples = #x, batch = 7,
  epochs = 2, checkpoint_seconds = 0}
for round in run:each_round(7) do
  for _, rows in ipairs(round.batches) do
    if mishap and run.step == 5 then MISHAPS[mishap]() end
    local share = nephos.train.share(rows)
    local loss = nephos.loss.mse(share:forward(model, x:gather(1, share.rows)), x:gather(1, rows):sum(2, {keep = true}))
    nephos.train.backward(loss, optimizer.parameters)
    optimizer:step()
    run:record(loss)
  end
end
if ranks.is_first() then print("resumed at " .. run.resumed_at) end
