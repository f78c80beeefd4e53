-- The paths that depend on size, layout and type must all give what plain Lua does.
local nephos = require "nephos"
local support = require "spec.support"

local tensor = nephos.tensor
local NAN = 0 / 0

local function drawn(stream, shape, low, high, dtype)
  return (stream:rand(shape, {dtype = "float64"}) * (high - low + 1) + low):floor():to(dtype)
end

describe("integer arithmetic", function()
  it("gives in each narrow type what int64 gives, wrapped", function()
    local stream = nephos.random.stream(1)
    local ranges = {uint8 = {0, 255}, int8 = {-128, 127}, int16 = {-300, 300}, int32 = {-(1 << 31), (1 << 31) - 1}}
    local operations = {
      function(a, b) return a + b end, function(a, b) return b - a end, function(a, b) return a * b end,
      function(a, b) return a // b end, function(a, b) return a % b end, function(a, b) return a:lt(b) end,
      function(a, b) return a:maximum(b) end, function(a) return -a:abs() end,
    }
    for dtype, range in pairs(ranges) do
      local a = nephos.cat{tensor(range, {dtype = dtype}), drawn(stream, {200}, range[1], range[2], dtype)}
      for _, b in ipairs{a:flip(1), drawn(stream, {202}, math.max(range[1], -3), 3, dtype), -1, 0, 60, 256, 1 << 40} do
        for number, operation in ipairs(operations) do
          local found = operation(a, b)
          local wide = operation(a:to("int64"), nephos.is_tensor(b) and b:to("int64") or b)
          assert.is_true(found:equal(wide:to(found:dtype())), dtype .. ", operation " .. number)
        end
      end
    end
  end)
end)

describe("elementary functions", function()
  local function worst(x, name, exact, floor)
    local found, largest = x[name](x):totable(), 0
    for i, value in ipairs(x:totable()) do
      local error = math.abs(found[i] - exact(value)) / math.max(math.abs(exact(value)), floor)
      largest = error == error and math.max(largest, error) or math.huge
    end
    return largest
  end

  local function doubles(first, last) return nephos.linspace(first, last, 5001, {dtype = "float64"}) end

  it("give exp and log to float64's precision", function()
    assert.is_true(worst(doubles(-746, 709.7), "exp", math.exp, 1e-307) < 4e-16)
    assert.is_true(worst(doubles(-744, 709):exp(), "log", math.log, 1e-300) < 4e-16)
    assert.is_true(worst(doubles(0.5, 2), "log", math.log, 1e-300) < 4e-16)
    local edges = tensor({-math.huge, 0, 1, math.huge}, {dtype = "float64"})
    assert.same({0, 1, math.huge}, edges:gather(1, {1, 2, 4}):exp():totable())
    assert.same({-math.huge, 0, math.huge}, edges:slice(1, 2):log():totable())
    assert.is_true(tensor({-1, NAN}, {dtype = "float64"}):log():exp():isnan():all():item())
  end)

  it("give sin, cos and log1p to float32's, at any angle", function()
    for _, x in ipairs{doubles(-7, 7), doubles(-30, 85):exp(), doubles(-2500, 2500) * (math.pi / 2)} do
      assert.is_true(worst(x:to("float32"), "sin", math.sin, 1e-30) < 3e-7)
      assert.is_true(worst(x:to("float32"), "cos", math.cos, 1e-30) < 3e-7)
    end
    local function log1p(x) return math.abs(x) < 1e-6 and x - x * x / 2 or math.log(1 + x) end
    assert.is_true(worst(doubles(-40, 85):exp():to("float32"), "log1p", log1p, 1e-30) < 5e-7)
    assert.is_true(worst(doubles(-0.999, 0):to("float32"), "log1p", log1p, 1e-30) < 5e-7)
    assert.same({-math.huge, math.huge}, tensor{-1, math.huge}:log1p():totable())
    assert.same({0, 1}, {tensor(0):sin():item(), tensor(0):cos():item()})
    assert.is_true(tensor{NAN, math.huge}:sin():isnan():all():item())
  end)
end)

describe("powers in float32", function()
  it("are Lua's, rounded, with the same signs, zeros, infinities and NaNs", function()
    local values = {0.0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1.75, 10, 1e-30, 1e30, math.huge, -math.huge, NAN}
    local exact = tensor(values):totable()
    for i, row in ipairs((tensor(values):unsqueeze(2) ^ tensor(values)):totable()) do
      for j, found in ipairs(row) do
        local expected = tensor(exact[i] ^ exact[j]):item()
        assert.is_true(found ~= found and expected ~= expected or found == expected and 1 / found == 1 / expected,
          ("%s ^ %s gives %s"):format(exact[i], exact[j], found))
      end
    end
  end)
end)

describe("arithmetic with a number or a column", function()
  it("is that with a whole tensor, on either side", function()
    local stream = nephos.random.stream(5)
    local operations = {function(a, b) return a + b end, function(a, b) return a - b end,
      function(a, b) return a * b end, function(a, b) return a / b end}
    for _, shape in ipairs{{3, 5}, {41, 256}, {37, 1100}} do
      local x, column = stream:randn(shape), stream:randn{shape[1], 1}
      for _, pair in ipairs{{x, column}, {x, column[1][1]}, {x[1], column}, {x:flip(2), column:to("bfloat16")}} do
        local a, b = pair[1]:expand(shape):clone(), pair[2]:expand(shape):clone()
        for _, operation in ipairs(operations) do
          assert.is_true(operation(pair[1], pair[2]):equal(operation(a, b)))
          assert.is_true(operation(pair[2], pair[1]):equal(operation(b, a)))
        end
      end
    end
  end)
end)

describe("a long sort", function()
  it("is stable, on any threads", function()
    for threads, highest in ipairs{1 << 40, 1000, 100000} do
      local x = drawn(nephos.random.stream(6), {140000}, 0, highest, "int64")
      support.with_threads(threads, function()
        local order = x:argsort()
        assert.is_true((x[order] * #x + order):diff():gt(0):all():item())
      end)
    end
  end)
end)

describe("reductions of each type", function()
  it("match plain loops on short, narrow and long lines, with ties", function()
    local stream = nephos.random.stream(2)
    for _, shape in ipairs{{90, 13, 1}, {2, 131, 13}, {35, 47, 1}, {1, 3, 1025}, {2, 4200, 1}, {1, 40, 33}} do
      for _, dtype in ipairs{"bool", "uint8", "int32", "float32", "float64"} do
        local x = drawn(stream, shape, 0, dtype == "bool" and 1 or 200, dtype)
        local expected = {sum = {}, max = {}, min = {}, argmax = {}, argmin = {}}
        local running = {}
        for i, line in ipairs(x:to("int64"):transpose():reshape(-1, shape[2]):totable()) do
          local sum, high, low = 0, 1, 1
          for at, value in ipairs(line) do
            sum, high, low = sum + value, value > line[high] and at or high, value < line[low] and at or low
            running[#running + 1] = sum
          end
          expected.sum[i], expected.max[i], expected.min[i] = sum, line[high], line[low]
          expected.argmax[i], expected.argmin[i] = high, low
        end
        for name, values in pairs(expected) do support.assert_close(values, x[name](x, 2):flatten(), 0, name) end
        support.assert_close(running, x:cumsum(2):transpose():flatten(), 0, "cumsum")
      end
    end
  end)

  it("find the first NaN, wherever it is", function()
    for _, place in ipairs{1, 5, 33, 1024, 1025, 2099} do
      local x = nephos.range(1, 2100):to("float32")
      x[place], x[2100] = NAN, NAN
      assert.same({place, place}, {x:argmax():item(), x:argmin():item()})
      assert.is_true(nephos.stack{x:max(), x:min(), x:median()}:isnan():all():item())
    end
    assert.equal(1, nephos.full({100}, -math.huge):argmax():item())
  end)

  it("give the median of many values, even where a sample misleads", function()
    local spread, striped = nephos.random.stream(3):randn{70001}, nephos.range(0, 69999) % 4
    for _, x in ipairs{spread, striped, spread:slice(1, 2):round()} do
      assert.equal(x:sort():slice(1, (#x + 1) // 2, #x // 2 + 1):mean():item(), x:median():item())
    end
  end)
end)

describe("matrix products", function()
  it("are exact for small integers, at the sizes of each method", function()
    local stream = nephos.random.stream(4)
    for _, sizes in ipairs{{9, 7, 5}, {13, 300, 37}, {200, 3, 17}, {7, 260, 512}} do
      local rows, depth, columns = table.unpack(sizes)
      local a, b = drawn(stream, {rows, depth}, -9, 9, "int64"), drawn(stream, {depth, columns}, -9, 9, "int64")
      local expected = (a:unsqueeze(3) * b):sum(2)
      for _, dtype in ipairs{"float32", "float64"} do
        local function turned(x) return x:transpose():to(dtype):transpose() end
        for _, pair in ipairs{{a:to(dtype), b:to(dtype)}, {turned(a), b:to(dtype)}, {a:to(dtype), turned(b)}} do
          assert.is_true(pair[1]:matmul(pair[2]):equal(expected))
        end
      end
    end
  end)
end)

describe("large views", function()
  it("are copied and broadcast as their positions say", function()
    for _, shape in ipairs{{3, 157, 131}, {2, 1100, 17}, {5, 30, 300}, {40, 400, 3}, {2, 9, 7}, {1, 70, 9}} do
      local outer, rows, columns = table.unpack(shape)
      local x = nephos.range(0, outer * rows * columns - 1)
      local turned = x // (rows * columns) * (rows * columns) + x % rows * columns + x // rows % columns
      assert.is_true(x:reshape(shape):transpose():to("float32"):flatten():equal(turned))
      local floats = x:to("float32"):reshape(shape)
      assert.is_true(floats:transpose():flatten():equal(turned))
      assert.is_true(nephos.cat({floats:transpose(), floats:transpose()}, 2):slice(2, -columns):flatten():equal(turned))
      assert.is_true(floats:flip(2):clone():flip(2):equal(x:reshape(shape)))
      local sum = nephos.range(0, outer * rows - 1):unsqueeze(2) * columns + nephos.range(0, columns - 1)
      assert.is_true(sum:flatten():equal(x))
      assert.is_true((x % 7):eq(3):nonzero():equal(nephos.range(4, #x, 7)))
    end
  end)
end)
