-- paper DEVICE BATCH SCRATCH | scenes DEVICE COUNT | cases DEVICE SCALE
local nephos = require "nephos"

local device, amount = arg[2], math.tointeger(arg[3])

-- The first calls make plans and record graphs, and are not timed.
local function timed(work, repeats)
  local seconds = {}
  for i = -2, repeats do
    local _ <close> = nephos.scope()
    nephos.wait(device)
    local began = nephos.clock()
    work()
    nephos.wait(device)
    if i > 0 then seconds[i] = nephos.clock() - began end
  end
  return seconds
end

local tasks = {}

-- The product's own loop, timed by its log: each epoch's seconds over its steps.
function tasks.paper()
  local folder = arg[4]
  assert(nephos.ceilo.synth{output = folder .. "/days", sites = math.ceil(amount / 8), days = math.min(amount, 20),
    quiet = true, force = true})
  assert(nephos.ceilo.slice(folder .. "/days", {output = folder .. "/slices.h5", quiet = true, force = true}))
  local summary = assert(nephos.ceilo.train(folder .. "/slices.h5", {output = folder .. "/model", preset = "paper",
    batch = amount, clusters = amount, epochs = 4, device = device, quiet = true, force = true}))
  local seconds = nephos.hdf5.read(summary.model, {dataset = "history/seconds"})
  return {seconds = (seconds:slice(1, 2) * summary.epochs / summary.steps):totable()}
end

function tasks.scenes()
  local heating = {}
  for seed = 1, amount do heating[seed] = nephos.cloud.heating.cumulus(seed) end
  local sim <close> = nephos.cloud.Simulation{size = 64, device = device, heating = heating}
  sim:step(sim.steps // 2)
  return {seconds = timed(function() sim:step() end, 20)}
end

function tasks.cases()
  local root = arg[0]:gsub("spec/bench/gpu%.lua$", "")
  package.path = root .. "?.lua;" .. package.path
  local medians = {}
  for _, case in ipairs(require "spec.cuda.cases") do
    medians[case.name] = nephos.tensor(timed(function() case.run(device, amount) end, 5)):median():item()
  end
  return medians
end

print(require("cjson").encode(tasks[arg[1]]()))
