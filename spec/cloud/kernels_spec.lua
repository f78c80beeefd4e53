local flows = require "spec.cloud.flows"
local nephos = require "nephos"
local support = require "spec.support"

local kernels = nephos.cloud.kernels

local SIZES = {{19, 5, 6}, {32, 3, 4}, {3, 2, 5}, {1, 1, 1}, {9, 1, 7}}

-- Semi-Lagrangian advection written plainly, on nested tables, with cells that count from 0.
local function plainly_advected(fields, scalar, place, size, correction)
  local nx, ny, nz = table.unpack(size)
  local function sample(values, staggered, x, y, z)
    z = math.min(math.max(z, 0), staggered == 3 and nz or nz - 1)
    local sum, low, high = 0, math.huge, -math.huge
    for k = math.floor(z), math.floor(z) + 1 do
      for j = math.floor(y), math.floor(y) + 1 do
        for i = math.floor(x), math.floor(x) + 1 do
          local value = k >= nz and staggered == 3 and 0 or values[math.min(k, nz - 1) + 1][j % ny + 1][i % nx + 1]
          sum = sum + value * (1 - math.abs(x - i)) * (1 - math.abs(y - j)) * (1 - math.abs(z - k))
          low, high = math.min(low, value), math.max(high, value)
        end
      end
    end
    return sum, low, high
  end
  local velocity = {fields.u:totable(), fields.v:totable(), fields.w:totable()}
  local function follow(values, sign, x, y, z)
    local ends = {x, y, z}
    for axis = 1, 3 do
      local at = {x, y, z}
      at[axis] = at[axis] + 0.5
      if place then at[place] = at[place] - 0.5 end
      ends[axis] = ends[axis] + sign * sample(velocity[axis], axis, table.unpack(at))
    end
    return sample(values, place, table.unpack(ends))
  end
  local function tabulate(value_at)
    local values = flows.field(size, 0):totable()
    for z, level in ipairs(values) do
      for y, row in ipairs(level) do
        for x in ipairs(row) do row[x] = value_at(x - 1, y - 1, z - 1) end
      end
    end
    return values
  end
  local original = scalar:totable()
  local carried = tabulate(function(...) return follow(original, -1, ...) end)
  if not correction then return nephos.tensor(carried) end
  return nephos.tensor(tabulate(function(x, y, z)
    local value, low, high = follow(original, -1, x, y, z)
    return math.min(high, math.max(low, value + correction
      * (original[z + 1][y + 1][x + 1] - follow(carried, 1, x, y, z)) / 2))
  end))
end

describe("advection", function()
  it("equals a plain trilinear back-trace at any Courant number", function()
    local stream = nephos.random.stream(1)
    for _, size in ipairs(SIZES) do
      for _, flow in ipairs{{0.2, 0}, {0.2, 7.3}, {1, 0}, {30, 0}} do
        local fields = flows.random_velocity(stream, size, flow[1])
        fields.u:set(fields.u + flow[2])
        fields.v:set(fields.v - flow[2])
        local scalar, before = stream:rand(fields.u:shape()), flows.copy(fields)
        local expected, sum = plainly_advected(before, scalar, nil, size), scalar:sum():item()
        local gains = kernels.advect(fields, {scalar},
          {time_step = 2, cell_size = 2, scheme = "linear", velocity_scheme = "linear"})
        support.assert_close(expected, scalar, 1e-4)
        assert.near(scalar:sum():item() - sum, gains:item(), 1e-3)
        for place, name in ipairs{"u", "v", "w"} do
          support.assert_close(plainly_advected(before, before[name], place, size), fields[name], 1e-4, name)
        end
      end
    end
  end)

  it("equals a plain limited MacCormack step", function()
    local stream, size = nephos.random.stream(2), {19, 5, 12}
    for _, speed in ipairs{0.2, 0.7} do
      local fields = flows.random_velocity(stream, size, speed)
      local scalar, before = stream:rand(fields.u:shape()), flows.copy(fields)
      local expected = {plainly_advected(before, scalar, nil, size, 0.8),
        plainly_advected(before, before.u, 1, size, 0.8)}
      kernels.advect(fields, {scalar}, {time_step = 1, cell_size = 1, velocity_scheme = "maccormack", correction = 0.8})
      -- A path that ends on a wall has no one set of surrounding cells. The limits keep 8 bits.
      support.assert_close(expected[1]:slice(1, 4, 9), scalar:slice(1, 4, 9), 2e-3)
      support.assert_close(expected[2]:slice(1, 4, 9), fields.u:slice(1, 4, 9), 2e-3)
    end
  end)

  it("with MacCormack's correction is of second order in a uniform wind", function()
    local function error_at(side)
      local size = {side, 1, 1}
      local wave = (flows.positions(size) * (2 * math.pi / side)):sin()
      local scalar = flows.field(size, wave)
      local fields = {u = flows.field(size, 0.4), v = flows.field(size, 0), w = flows.field(size, 0)}
      for _ = 1, side * 5 // 2 do kernels.advect(fields, {scalar}, {time_step = 1, cell_size = 1}) end
      return (scalar - wave):abs():mean():item()
    end
    local order = math.log(error_at(64) / error_at(128), 2)
    flows.show("MacCormack's order in a uniform wind: %.2f", order)
    assert.is_true(order > 1.8)
  end)

  it("makes no new extreme, and survives a velocity that is not finite", function()
    local stream = nephos.random.stream(4)
    for _, size in ipairs(SIZES) do
      for _, speed in ipairs{0.5, 5, 1e30, math.huge, 0 / 0} do
        local fields = flows.random_velocity(stream, size, speed)
        local scalar = stream:rand(fields.u:shape()) + 1
        local low, high = scalar:min():item(), scalar:max():item()
        kernels.advect(fields, {scalar}, {time_step = 1, cell_size = 1, velocity_scheme = "maccormack"})
        if speed < 10 then assert.is_true(scalar:min():item() >= low and scalar:max():item() <= high) end
      end
    end
  end)
end)

describe("projection", function()
  it("removes a gradient and keeps a flow that has no divergence", function()
    local stream = nephos.random.stream(5)
    for _ = 1, 25 do
      local size = {stream:integer(1, 45), stream:integer(1, 45), stream:integer(2, 9)}
      local pressure, potential = stream:randn{size[3], size[2], size[1]}, stream:randn{size[3], size[2], size[1]}
      local rolls = {u = flows.shifted(potential, 2, 1) - potential + 3, v = potential - flows.shifted(potential, 3, 1)}
      local fields = {u = rolls.u + pressure - flows.shifted(pressure, 3, -1),
        v = rolls.v + pressure - flows.shifted(pressure, 2, -1), w = pressure - flows.shifted(pressure, 1, -1)}
      local fastest = kernels.project(fields):item()
      assert.is_true(flows.largest(fields.u - rolls.u) + flows.largest(fields.v - rolls.v)
        + flows.largest(fields.w) < 5e-5)
      assert.equal(math.max(flows.largest(fields.u), flows.largest(fields.v), flows.largest(fields.w)), fastest)
    end
  end)
end)

describe("vorticity confinement", function()
  it("equals its formula in tensor operations", function()
    local stream = nephos.random.stream(6)
    for _, size in ipairs{{19, 7, 30}, {8, 8, 3}, {2, 1, 5}} do
      local fields, nz = flows.random_velocity(stream, size, 1), size[3]
      local function beside(field, axis, by)
        if axis < 3 then return flows.shifted(field, 4 - axis, by) end
        return field:gather(1, (nephos.range(1, nz) + by):clamp(1, nz):reshape(-1, 1, 1):expand(field:shape()))
      end
      local function slope(field, axis) return (beside(field, axis, 1) - beside(field, axis, -1)) / 2 end
      local function cross(term)
        return {term(2, 3) - term(3, 2), term(3, 1) - term(1, 3), term(1, 2) - term(2, 1)}
      end
      local function length(parts) return (parts[1] ^ 2 + parts[2] ^ 2 + parts[3] ^ 2):sqrt() end
      local names, centred, expected = {"u", "v", "w"}, {}, {}
      for axis, name in ipairs(names) do
        centred[axis] = (fields[name] + flows.shifted(fields[name], 4 - axis, 1)) / 2
      end
      local curl = cross(function(a, b) return slope(centred[b], a) end)
      local uphill = {slope(length(curl), 1), slope(length(curl), 2), slope(length(curl), 3)}
      local force = cross(function(a, b) return uphill[a] * curl[b] / (length(uphill) + 1e-10) * 0.3 end)
      for axis, name in ipairs(names) do
        expected[name] = fields[name] + (force[axis] + beside(force[axis], axis, -1)) / 2
      end
      expected.w[1]:set(0)
      kernels.confine_vorticity(fields, {time_step = 3, strength = 0.1})
      for _, name in ipairs(names) do support.assert_close(expected[name], fields[name], 1e-4, name) end
    end
  end)
end)

describe("moist air", function()
  local function saturation(kelvin, pascals)
    local partial = 611.2 * (17.67 * (kelvin - 273.15) / (kelvin - 29.65)):exp()
    return 0.622 * partial / (pascals - partial)
  end
  local profiles = {exner = nephos.tensor{1, 0.95, 0.9}, pressure = nephos.tensor{1e5, 83570, 69160},
    theta = nephos.tensor{295, 297, 300}, vapour = nephos.tensor{0.012, 0.008, 0.004}}
  local function levels(name) return profiles[name]:reshape(3, 1, 1) end
  local function random_air(stream)
    local shape = {3, 9, 23}
    return {theta_l = levels("theta") + stream:randn(shape), cloud_water = nephos.ones(shape), w = nephos.zeros(shape),
      total_water = saturation(levels("theta") * levels("exner"), levels("pressure"))
      * (stream:rand(shape) ^ 8 * 0.7 + 0.7)}
  end

  it("is saturated in cloud, and evaporates all its cloud elsewhere", function()
    for _, latent_heat in ipairs{2.5e6, 0} do
      local air = random_air(nephos.random.stream(7))
      kernels.condense(air, profiles, {latent_heat = latent_heat})
      local humidity = (air.total_water - air.cloud_water)
        / saturation(air.theta_l * levels("exner") + air.cloud_water * (latent_heat / 1005), levels("pressure"))
      local cloudy = air.cloud_water:gt(0)
      assert.near(0.12, cloudy:to("float32"):mean():item(), 0.05)
      assert.is_true(flows.largest(humidity:masked_select(cloudy) - 1) < 1e-3)
      assert.is_true(humidity:max():item() < 1.001 and air.cloud_water:min():item() == 0)
    end
  end)

  it("is lifted by warmth and vapour, and weighed down by droplets", function()
    local air = random_air(nephos.random.stream(8))
    kernels.condense(air, profiles)
    kernels.add_buoyancy(air, profiles, {time_step = 2})
    local theta = air.theta_l:to("float64") + air.cloud_water * (2.5e6 / 1005) / levels("exner")
    local lift = 9.81 * (theta / levels("theta") - 1 + 0.61 * (air.total_water - air.cloud_water - levels("vapour"))
      - air.cloud_water)
    support.assert_close(lift:slice(1, 1, 2) + lift:slice(1, 2, 3), air.w:slice(1, 2, 3), 1e-5)
    assert.equal(0, flows.largest(air.w[1]))
  end)
end)

describe("the margin", function()
  it("clears the outermost cells, spares the inside, and counts what it took", function()
    local field = nephos.full({10, 12, 41}, 3)
    local gains = kernels.absorb(field, nephos.ones{10}, {3, 2, 4})
    for _, face in ipairs{field[10], field:select(2, 1), field:select(2, 12), field:select(3, 1),
      field:select(3, 41)} do
      assert.equal(1, flows.largest(face))
    end
    assert.equal(3, field:slice(1, 1, 6):slice(2, 3, 10):slice(3, 4, 38):min():item())
    assert.near(field:sum():item() - 3 * field:size(), gains:item(), 1e-2)
    kernels.take_back(field, gains)
    assert.near(3, field:mean():item(), 1e-5)
  end)
end)

describe("the fluid kernels", function()
  it("name what is wrong with their arguments", function()
    local function cube() return nephos.zeros{4, 4, 4} end
    local fields, step = {u = cube(), v = cube(), w = cube()}, {time_step = 1, cell_size = 1}
    support.assert_raises("w is missing", kernels.project, {u = cube(), v = cube()})
    support.assert_raises("v is 4x4x5", kernels.project, {u = cube(), v = nephos.zeros{4, 4, 5}, w = cube()})
    support.assert_raises("must be float32", kernels.advect, fields, {cube():to("float64")}, step)
    support.assert_raises("must be contiguous", kernels.advect, fields, {cube():transpose()}, step)
    support.assert_raises("time_step must be a number", kernels.advect, fields, {}, {cell_size = 1})
    support.assert_raises("at most 4096 cells a side", kernels.absorb, nephos.zeros{1, 1, 5000}, nephos.zeros{1},
      {0, 0, 0})
    support.assert_raises("each of the 4 levels", kernels.absorb, cube(), nephos.zeros{3}, {1, 1, 1})
    support.assert_raises("margin along y", kernels.absorb, cube(), nephos.zeros{4}, {1, 3, 1})
    support.assert_raises("gains must be float64", kernels.take_back, cube(), nephos.zeros{1})
  end)
end)
