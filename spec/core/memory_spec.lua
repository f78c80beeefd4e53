local nephos = require "nephos"
local support = require "spec.support"

local function live()
  collectgarbage()
  return nephos.memory().live
end

describe("memory", function()
  it("is released when a scope closes, except what it keeps", function()
    local before = live()
    local lost, kept
    do
      local scope <close> = nephos.scope()
      lost, kept = nephos.ones{1000}, scope:keep(nephos.ones{10})
    end
    assert.equal(before + 40, nephos.memory().live)
    assert.equal(10, kept:sum():item())
    assert.equal("released tensor", tostring(lost))
    support.assert_raises("was released", function() return lost + 1 end)
  end)

  it("outlives its tensor while a view remains", function()
    local x = nephos.range(1, 4)
    local view = x:slice(1, 3)
    x:release()
    x:release()
    assert.same({3, 4}, view:totable())
  end)

  it("stays released when its place goes to other tensors, and is collected once nothing refers to it", function()
    local before, released, kept = live(), {}, {}
    for i = 1, 3000 do
      released[i], kept[i % 7 + 1] = nephos.ones{10}, nephos.full({10}, i)
      released[i]:release()
      released[math.max(i - 1, 1)]:release()
    end
    assert.equal(before + 7 * 40, live())
    for i = 2994, 3000 do assert.equal(10 * i, kept[i % 7 + 1]:sum():item()) end
    for _, x in ipairs(released) do assert.equal("released tensor", tostring(x)) end
  end)

  it("is refused, not read, by a finaliser that outlasts the module", function()
    local script = support.write(support.folder() .. "/late.lua", [[
      local nephos, x
      LATE = setmetatable({}, {__gc = function() print(pcall(x.sum, x)); print(pcall(nephos.ones, {2})) end})
      nephos = require "nephos"
      x = nephos.ones{2}]])
    local status, output = support.nephos("lua", script)
    assert.equal(0, status)
    assert.matches("^false[^\n]*was released.*\nfalse[^\n]*is closing", output)
  end)

  it("is not taken by a scope that another coroutine left open", function()
    local worker = coroutine.wrap(function()
      local _ <close> = nephos.scope()
      coroutine.yield()
    end)
    worker()
    local x = nephos.ones{2}
    worker()
    assert.equal(2, x:sum():item())
  end)

  it("is collected without any scope, although Lua's own heap stays small", function()
    local before, highest = live(), 0
    local ceiling = math.max(nephos.memory().peak, before) + 150e6
    for _ = 1, 20 + ceiling // 8e6 do
      nephos.zeros{4000000}
      highest = math.max(highest, nephos.memory().live)
    end
    assert.is_true(highest < ceiling)
  end)

  it("is freed by backward, and steady from one training step to the next", function()
    local model = nephos.models.SmallNet{height = 16, widths = {8, 24}}
    local optimizer, images = nephos.optim.Adam(model:parameters()), nephos.randn{16, 16, 16, 1}
    local function step()
      local _ <close> = nephos.scope()
      local loss = model(images):sum()
      local before_backward = nephos.memory().live
      loss:backward()
      assert.is_true(nephos.memory().live < before_backward - 16 * 16 * 16 * 8 * 4)
      optimizer:step()
      optimizer:zero_grad()
    end
    step()
    local settled, reservations = live(), nephos.memory().reservations
    collectgarbage("stop")
    finally(function() collectgarbage("restart") end)
    for _ = 1, 5 do step() end
    assert.same({settled, reservations}, {nephos.memory().live, nephos.memory().reservations})
  end)
end)
