local nephos = require "nephos"
local support = require "spec.support"

local X = nephos.random.stream(1):randn{50, 3}

-- Trains with noise from both kinds of stream, and stops abruptly at `fatal_step`.
local function fit(options, fatal_step, scale)
  nephos.seed(0)
  local model = nephos.nn.Sequential{nephos.nn.BatchNorm(3), nephos.nn.Linear(3, 1)}
  options.model, options.optimizer = model, nephos.optim.Adam(model:parameters(), {learning_rate = 0.1})
  options.samples, options.batch, options.quiet = 50, 16, true
  local run <close> = nephos.train.start(options)
  for epoch in run:each_epoch() do
    for _, rows in ipairs(epoch.batches) do
      if run.step == fatal_step then return end
      local x = X:gather(1, rows) + nephos.randn{3} / 10 + epoch.random:fork(rows[1]):normal() / 10
      local loss = nephos.loss.mse(model(x), x:sum(2, {keep = true})) * (scale or 1)
      run.optimizer:zero_grad()
      loss:backward()
      run.optimizer:step()
      run:record(loss, {half = loss / 2})
    end
  end
  return run
end

local function digest(folder)
  return nephos.hdf5.read(folder .. "/model.h5").digest
end

describe("a training run", function()
  it("resumes, or goes on, to the same bits as an unbroken one", function()
    local whole, broken, extended = support.folder(), support.folder(), support.folder()
    local history = fit{folder = whole, epochs = 4}.history
    assert.is_true(history.loss[4] < history.loss[1])
    fit({folder = broken, epochs = 4}, 7)
    assert.equal(6, fit{folder = broken, epochs = 4}.resumed_at)
    fit{folder = extended, epochs = 1}
    fit{folder = extended, epochs = 4}
    assert.same({digest(whole), digest(whole)}, {digest(broken), digest(extended)})
    assert.matches("^epoch,steps,seconds,loss,half\n1,3,.*\n4,12,[^\n]*\n$", support.read(broken .. "/log.csv"))
  end)

  it("rounds steps up to whole epochs, unless one epoch is longer", function()
    assert.equal(6, fit{folder = support.folder(), steps = 4}.step)
    assert.equal(2, fit{folder = support.folder(), steps = 2}.step)
  end)

  it("refuses another run's folder, with what differs, until forced", function()
    local folder = support.folder()
    fit{folder = folder, epochs = 2, settings = {rate = 0.1}}
    local before = digest(folder)
    support.assert_raises("rate was 0.1, not 0.2; seed was 0, not 1", fit,
      {folder = folder, epochs = 2, seed = 1, settings = {rate = 0.2}})
    support.assert_raises("trained for longer", fit, {folder = folder, epochs = 1, settings = {rate = 0.1}})
    assert.equal(before, digest(folder))
    assert.equal(0, fit{folder = folder, epochs = 1, force = true}.resumed_at)
  end)

  it("stops at a loss that is not finite, and keeps the last checkpoint", function()
    local folder = support.folder()
    fit{folder = folder, epochs = 1}
    local before = digest(folder)
    support.assert_raises("diverged at step 4", fit, {folder = folder, epochs = 2}, nil, 0 / 0)
    assert.equal(before, digest(folder))
  end)

  it("notices damaged weights", function()
    local folder = support.folder()
    fit{folder = folder, epochs = 1}
    local stored = nephos.hdf5.read(folder .. "/model.h5")
    stored.model["2.bias"]:set(0)
    assert(nephos.hdf5.write(folder .. "/model.h5", stored))
    support.assert_raises("damaged", fit, {folder = folder, epochs = 2})
  end)
end)

describe("nearest neighbours", function()
  it("come from other groups, best first", function()
    local angles = nephos.tensor{0, 0.1, 0.3, 1}
    local features = nephos.stack({angles:cos(), angles:sin()}, 2) * nephos.tensor{{1}, {2}, {3}, {4}}
    assert.same({{3, 4}, {3, 4}, {2, 1}, {3, 2}}, nephos.train.nearest_neighbours(features, nephos.tensor{1, 1, 2, 3},
      2))
    assert.same({{}, {}, {}, {}}, nephos.train.nearest_neighbours(features, nephos.ones{4}, 2))
  end)
end)
