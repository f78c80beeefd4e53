local nephos = require "nephos"
local support = require "spec.support"

local tensor, raises = nephos.tensor, support.assert_raises
local DTYPES = {"bool", "uint8", "int8", "uint16", "int16", "int32", "int64", "bfloat16", "float32", "float64"}

local function ints(values) return tensor(values, {dtype = "int64"}) end

describe("a tensor", function()
  it("keeps the shape and values of nested tables", function()
    local x = tensor({{1, 2, 3}, {4, 5, 6}})
    assert.same({{2, 3}, "float32", "cpu", 6, 2}, {x:shape(), x:dtype(), x:device(), x:size(), #x})
    assert.same({{1, 2, 3}, {4, 5, 6}}, x:totable())
    assert.same({true, false}, tensor{true, false}:totable())
    assert.same({}, tensor(5):shape())
    assert.equal(math.maxinteger, ints{math.maxinteger}:item())
  end)

  it("refuses tables that are no tensor", function()
    local endless = {}
    endless[1] = endless
    raises("ragged", tensor, {{1, 2}, {3}})
    raises("got 'x'", tensor, {1, "x"})
    raises("nested deeper", tensor, endless)
    raises("300 does not fit in uint8", tensor, {300}, {dtype = "uint8"})
    raises("1.5 does not fit in int32", tensor, {1.5}, {dtype = "int32"})
    raises("no option 'dtpye'", tensor, {1}, {dtpye = "int32"})
    raises("not 'float'", tensor, {1}, {dtype = "float"})
  end)

  it("refuses sizes that cannot be had, and goes on", function()
    raises("negative", nephos.zeros, {2, -1})
    raises("too large", nephos.zeros, {1 << 40, 1 << 40})
    raises("out of memory", nephos.zeros, {1 << 42})
    assert.equal(4, nephos.ones{4}:sum():item())
  end)

  it("points errors at the caller's line", function()
    raises("tensor_spec.lua:", function() return (nephos.ones{2, 3} + nephos.ones{4}):sum() end)
    raises("shapes 2x3 and 4 do not broadcast", function() return nephos.ones{2, 3} + nephos.ones{4} end)
  end)

  it("converts between every pair of types", function()
    for _, from in ipairs(DTYPES) do
      for _, to in ipairs(DTYPES) do
        local expected = (from == "bool" or to == "bool") and {0, 1, 1} or {0, 1, 100}
        assert.same(expected, tensor{100, 1, 0}:to(from):flip(1):to(to):to("int64"):totable())
      end
    end
  end)

  it("saturates floats that do not fit an integer, and rounds bfloat16 to even", function()
    local x = tensor{-1e30, -1.9, 1.9, 1e30, 0 / 0}
    assert.same({0, 0, 1, 255, 0}, x:to("uint8"):totable())
    assert.same({math.mininteger, -1, 1, math.maxinteger, 0}, x:to("int64"):totable())
    assert.same({256, 260, 258}, tensor{257, 259, 257.5}:to("bfloat16"):totable())
  end)

  it("makes ranges as Lua's for loop does", function()
    assert.same({{2, 5, 8}, "int64"}, {nephos.range(2, 9, 3):totable(), nephos.range(1, 2):dtype()})
    assert.same({3, 2, 1}, nephos.range(3, 1, -1):totable())
    assert.same({}, nephos.range(1, 0):totable())
    assert.equal(4, #nephos.range(0, 0.3, 0.1))
    assert.same({-1, 0, 1}, nephos.linspace(-1, 1, 3):totable())
    assert.same({{1, 0}, {0, 1}}, nephos.eye(2):totable())
  end)

  it("prints readably", function()
    assert.equal("float32 2x2\n{{ 1.5000, -2.0000},\n {30.0000,     nan}}", tostring(tensor{{1.5, -2}, {30, 0 / 0}}))
    assert.equal("int64 1000\n{   1,    2,    3, ...,  998,  999, 1000}", tostring(nephos.range(1, 1000)))
    assert.equal("float32 scalar, tracked 1.0000e-07", tostring(tensor(1e-7):requires_grad()))
    assert.equal("bool 2\n{ true, false}", tostring(tensor{true, false}))
  end)
end)

describe("arithmetic", function()
  it("follows Lua's own operators, on integers too", function()
    local stream = nephos.random.stream(1)
    for _ = 1, 50 do
      local a, b = stream:integer(-50, 50), stream:integer(1, 9) * (stream:chance(0.5) and 1 or -1)
      for _, x in ipairs{ints(a), tensor(a, {dtype = "float64"})} do
        assert.same({a + b, b - a, a * b, a // b, a % b, -a},
          nephos.stack{x + b, b - x, x * b, x // b, x % b, -x}:totable())
        assert.near(a / b, (x / b):item(), 1e-5)
      end
    end
  end)

  it("never traps on integers", function()
    assert.same({0, 0, math.mininteger},
      {(ints(5) // 0):item(), (ints(5) % 0):item(), (ints(math.mininteger) // -1):item()})
  end)

  it("promotes types", function()
    local function of(dtype) return tensor({1}, {dtype = dtype}) end
    assert.equal("int16", (of "uint8" + of "int8"):dtype())
    assert.equal("float32", (of "int64" * 0.5):dtype())
    assert.equal("bfloat16", (of "bfloat16" * 0.5):dtype())
    assert.equal("float64", (of "float32" + of "float64"):dtype())
    assert.same({2}, (of "bool" + of "bool"):totable())
    assert.is_true(ints{1700000001}:gt(1700000000.5):item())
  end)

  it("gives exp, log and tanh to float32's precision over their whole range", function()
    local function worst(x, name)
      local exact = x:to("float64")
      exact = exact[name](exact)
      return ((x[name](x) - exact) / exact:abs():maximum(1e-37)):abs():max():item()
    end
    assert.is_true(worst(nephos.linspace(-87, 88, 20001), "exp") < 3e-7)
    assert.is_true(worst(nephos.linspace(-100, 88, 20001):exp(), "log") < 3e-7)
    assert.is_true(worst(nephos.linspace(0.5, 2, 20001), "log") < 4e-7)
    assert.is_true(worst(nephos.linspace(-10, 10, 20001), "tanh") < 1e-6)
    assert.same({0, math.huge, math.huge}, tensor{-math.huge, 89, math.huge}:exp():totable())
    assert.same({-math.huge, math.huge}, tensor{0, math.huge}:log():totable())
    assert.is_true(tensor{-1, 0 / 0}:log():isnan():all():item())
  end)

  it("lets NaN through", function()
    local x = tensor{1, 0 / 0, 3}
    for _, y in ipairs{x:relu(), x:maximum(2), x:minimum(2), x:clamp(0, 1), x:abs(), x:exp(), x:tanh(), x:max(),
      x:min()} do
      assert.equal(1, y:isnan():sum():item())
    end
  end)

  it("combines masks", function()
    local x = tensor{1, 2, 3}
    assert.same({false, true, false}, (x:gt(1) & ~x:eq(3)):totable())
    assert.same({true, false, true}, (x:lt(2) | x:ge(3)):totable())
    assert.same({9, 2, 3}, nephos.where(x:le(1), 9, x):totable())
    raises("use :lt()", function() return x < 2 end)
    raises("take masks", function() return x & x end)
  end)

  it("multiplies matrices of any layout as the definition does", function()
    local stream = nephos.random.stream(2)
    for _, dtype in ipairs{"float32", "float64"} do
      for _ = 1, 10 do
        local m, k, n = stream:integer(1, 40), stream:integer(1, 90), stream:integer(1, 40)
        local a, b = stream:randn({9, k, m}, {dtype = dtype}):transpose(), stream:randn({k, 2 * n},
          {dtype = dtype}):slice(2, 1, -1, 2)
        support.assert_close((a:unsqueeze(4) * b):sum(3), a:matmul(b), 1e-5)
      end
    end
    assert.equal(11, tensor{1, 2}:matmul(tensor{3, 4}):item())
    assert.same({{0}}, nephos.ones{1, 0}:matmul(nephos.ones{0, 1}):totable())
    raises("cannot multiply a 2x3 matrix by a 2x3 one", function()
      return nephos.ones{2, 3}:matmul(nephos.ones{2, 3})
    end)
  end)
end)

describe("views", function()
  it("share memory with their source", function()
    local x = nephos.zeros{2, 3}
    x:transpose()[3][1] = 7
    x:slice(2, 1, 2)[2] = tensor{1, 2}
    x[x:eq(0)] = -1
    assert.same({{-1, -1, 7}, {1, 2, -1}}, x:totable())
  end)

  it("copy correctly onto themselves", function()
    local x = nephos.range(1, 5000)
    assert.is_true(x:set(x:flip(1)):equal(nephos.range(5000, 1, -1)))
  end)

  it("refuse positions outside, and writes to shared elements", function()
    local x = nephos.zeros{2, 3}
    raises("positions 3 to 3 are outside 1 to 2", function() return x[3] end)
    raises("outside", function() return x[0] end)
    raises("outside", function() return x[-3] end)
    raises("outside", function() return x:slice(2, 2, math.maxinteger) end)
    raises("no dimension 3", function() return x:sum(3) end)
    raises("cannot reshape 2x3 to 4x-1", function() return x:reshape(4, -1) end)
    raises("expanded", function() return x:expand(2, 2, 3):set(1) end)
    raises("index 4 is outside 1 to 3", function() return x:gather(2, {1, 4}) end)
  end)

  it("of any kind give the elements that their definition names", function()
    local stream = nephos.random.stream(3)
    for _ = 1, 60 do
      local shape = {stream:integer(1, 5), stream:integer(1, 6), stream:integer(1, 70)}
      local x = nephos.range(1, shape[1] * shape[2] * shape[3]):reshape(shape):to(DTYPES[stream:integer(4, 7)])
      local order, step = stream:permutation(3):totable(), stream:integer(1, 3)
      local view, expected = x:permute(order):flip(1):slice(3, 1, -1, step), {}
      for i = shape[order[1]], 1, -1 do
        for j = 1, shape[order[2]] do
          for k = 1, shape[order[3]], step do
            local at = {[order[1]] = i, [order[2]] = j, [order[3]] = k}
            expected[#expected + 1] = ((at[1] - 1) * shape[2] + at[2] - 1) * shape[3] + at[3]
          end
        end
      end
      assert.same(expected, view:reshape(-1):totable())
      assert.same(expected, (view:reshape(-1, view:size(3)) + 0):flatten():totable())
      assert.same(expected, view:reshape(view:size(3), 1, -1):flatten():totable())
    end
  end)

  it("join, split and pick", function()
    local x = tensor{{1, 2}, {3, 4}}
    assert.same({{1, 2, 1}, {3, 4, 3}}, nephos.cat({x, x:slice(2, 1, 1)}, 2):totable())
    assert.same({{1, 3}, {2, 4}}, nephos.stack({x[1], x[-1]}, 2):totable())
    assert.same({{3, 4}}, select(2, x:split(2)):totable())
    assert.same({{2}, {3}}, x:gather(2, {{2}, {1}}):totable())
    assert.same({{3, 4}, {3, 4}}, x[ints{2, 2}]:totable())
    assert.same({2, 3, 4}, x[x:gt(1)]:totable())
    assert.same({0, 5}, nephos.zeros{2}:scatter_add(1, {2, 2}, tensor{2, 3}):totable())
    assert.same({{0, 1}, {1, 0}}, ints{2, 1}:one_hot(2):totable())
    local many = {}
    for i = 1, 1000 do many[i] = tensor(i) end
    assert.is_true(nephos.stack(many):equal(nephos.range(1, 1000)))
  end)
end)

describe("reductions", function()
  it("match plain loops, along any dimension and at any size", function()
    local stream = nephos.random.stream(4)
    for _, shape in ipairs{{1, 1}, {7, 3}, {3, 1500}, {70000, 1}, {300, 1100}} do
      local x = stream:randn(shape, {dtype = "float64"})
      for dim = 1, 2 do
        local sums, highest, places = {}, {}, {}
        for i, line in ipairs((dim == 1 and x:transpose() or x):totable()) do
          sums[i], highest[i] = 0, -math.huge
          for at, value in ipairs(line) do
            sums[i] = sums[i] + value
            if value > highest[i] then highest[i], places[i] = value, at end
          end
        end
        support.assert_close(sums, x:sum(dim), 1e-12)
        support.assert_close(sums, x:cumsum(dim):select(dim, -1), 1e-12)
        support.assert_close(highest, x:max(dim), 0)
        support.assert_close(places, x:argmax(dim), 0)
        support.assert_close(places, (-x):argmin(dim), 0)
      end
    end
  end)

  it("give the textbook statistics", function()
    local x = tensor{2, 4, 4, 4, 5, 5, 7, 9}
    assert.same({5, 2, 4.5, 201600},
      nephos.stack{x:mean(), x:std(nil, {correction = 0}), x:median(), x:prod()}:totable())
    assert.near(32 / 7, x:var():item(), 1e-6)
    assert.same({1, 3, 1}, nephos.ones{2, 3, 4}:sum({3, 1}, {keep = true}):shape())
    assert.near(1000 + math.log(2), tensor{1000, 1000}:logsumexp():item(), 1e-3)
    assert.same({{0.6, 0.8}, {0, 0}}, tensor({{3, 4}, {0, 0}}, {dtype = "float64"}):normalize():totable())
  end)

  it("lose nothing in long or narrow sums, whatever the threads", function()
    assert.equal(20000000, nephos.ones{1}:expand(20000000):sum():item())
    assert.equal(255000, nephos.full({1000}, 255, {dtype = "uint8"}):sum():item())
    local x = nephos.random.stream(5):randn({500000}, {dtype = "float64"})
    local function total() return x:sum():item() end
    assert.equal(support.with_threads(1, total), support.with_threads(3, total))
  end)

  it("handle no elements", function()
    local none = nephos.zeros{0, 3}
    assert.same({{0, 0, 0}, {}, true}, {none:sum(1):totable(), none:sum(2):totable(), none:all():item()})
    assert.same({{}, {}}, {tensor{}:diff():totable(), tensor{1}:diff():totable()})
    raises("no elements", function() return none:max() end)
  end)

  it("sort stably, as table.sort orders", function()
    local stream = nephos.random.stream(6)
    for _, count in ipairs{1, 24, 25, 3000} do
      local x = (stream:randn{count} * 20):round() * 10 ^ (stream:randn{count} * 2):round()
      local values, expected = x:totable(), nephos.range(1, count):totable()
      table.sort(expected, function(a, b) return values[a] > values[b] or values[a] == values[b] and a < b end)
      assert.same(expected, x:argsort(1, {descending = true}):totable())
      assert.same({table.unpack(expected, 1, math.min(count, 5))}, select(2, x:topk(math.min(count, 5))):totable())
    end
    assert.same({3, 1, 2}, tensor{0, 0 / 0, -math.huge}:argsort():totable())
    assert.same({{1, 2}, {3, 4}}, ints{{3, 2}, {1, 4}}:sort(1):totable())
  end)
end)
