local nephos = require "nephos"
local support = require "spec.support"

local X = nephos.random.stream(1):randn{50, 3}

-- Trains with noise from both kinds of stream, in rounds of two steps, and fails at `fatal_step`.
local function fit(options, fatal_step, scale)
  nephos.seed(0)
  local model = nephos.nn.Sequential{nephos.nn.BatchNorm(3), nephos.nn.Linear(3, 1)}
  options.model, options.optimizer = model, nephos.optim.Adam(model:parameters(), {learning_rate = 0.1})
  options.samples, options.batch, options.quiet = 50, 16, true
  options.checkpoint_seconds = options.checkpoint_seconds or 0
  local run <close> = nephos.train.start(options)
  for round in run:each_round(32) do
    for _, rows in ipairs(round.batches) do
      if run.step == fatal_step then error("cut short") end
      local x = X:gather(1, rows) + nephos.randn{3} / 10 + round.random:fork(rows[1]):normal() / 10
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
    local whole, extended = support.folder(), support.folder()
    local history = fit{folder = whole, epochs = 4}.history
    assert.is_true(history.loss[4] < history.loss[1])
    for fatal_step, saved_step in pairs{[1] = 0, [2] = 2, [7] = 6, [8] = 8} do
      local broken = support.folder()
      support.assert_raises("cut short", fit, {folder = broken, epochs = 4}, fatal_step)
      local resumed = fit{folder = broken, epochs = 4}
      assert.same({saved_step, digest(whole), history.loss}, {resumed.resumed_at, digest(broken), resumed.history.loss})
      assert.matches("^epoch,steps,seconds,loss,half\n1,3,.*\n4,12,[^\n]*\n$", support.read(broken .. "/log.csv"))
    end
    fit{folder = extended, epochs = 1}
    fit{folder = extended, epochs = 4}
    assert.equal(digest(whole), digest(extended))
  end)

  it("writes a checkpoint only when one is due, and as its loop ends or is left", function()
    local folder, model = support.folder(), nephos.nn.Linear(3, 1)
    local function stored_steps() return (nephos.hdf5.read(folder .. "/model.h5") or {}).steps end
    for _, last_step in ipairs{5, 30} do
      local run <close> = nephos.train.start{folder = folder, model = model, samples = 8, steps = 30, quiet = true,
        optimizer = nephos.optim.Adam(model:parameters()), checkpoint_seconds = 3600}
      local before = stored_steps()
      for _ in run:each_epoch() do
        assert.equal(before, stored_steps())
        run:record(nephos.tensor(1))
        if run.step == 5 then break end
      end
      assert.same({last_step, last_step}, {stored_steps(), #run.history.loss})
    end
  end)

  it("shows each sample once an epoch, whatever the rounds' length, and tells the next round", function()
    local model, orders = nephos.nn.Linear(3, 1), {}
    for i, most in ipairs{1, 12, 21, 1000} do
      local run <close> = nephos.train.start{folder = support.folder(), model = model, samples = 35, batch = 5,
        epochs = 2, optimizer = nephos.optim.Adam(model:parameters()), quiet = true, checkpoint_seconds = 3600}
      local order, foretold = {}, nil
      for round in run:each_round(most) do
        assert.is_true(#round.samples <= math.max(most, 5))
        assert.same(foretold or round.samples, round.samples)
        foretold = (round.following() or {}).samples
        for _, rows in ipairs(round.batches) do
          table.move(rows, 1, #rows, #order + 1, order)
          run:record(nephos.tensor(1))
        end
      end
      assert.is_nil(foretold)
      orders[i] = order
      assert.same(orders[1], order)
    end
    local second = table.move(orders[1], 36, 70, 1, {})
    table.sort(second)
    assert.same(nephos.range(1, 35):totable(), second)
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
