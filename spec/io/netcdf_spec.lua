local classic_netcdf = require "spec.support.classic_netcdf"
local nephos = require "nephos"
local support = require "spec.support"

local netcdf, fails = nephos.netcdf, support.assert_fails

describe("netCDF files", function()
  it("are unpacked, masked, converted and ordered by the CF conventions", function()
    local path = support.folder() .. "/a.nc"
    assert(netcdf.write(path, {attributes = {title = "t"}, variables = {
      packed = {values = nephos.tensor({{1, -9}, {3, -8}}, {dtype = "int16"}), dimensions = {"y", "x"},
        attributes = {scale_factor = 0.5, add_offset = 1, _FillValue = -9, missing_value = -8, units = "km"}},
      time = {values = 1.5, attributes = {units = "hours since 1970-01-02 00:00:00 +01:00"}},
    }}))
    local file <close> = assert(netcdf.open(path))
    local values = file:read("packed", {units = "m", dimensions = {"x", "y"}})
    assert.same({"t", {1500, 2500}, true}, {file.attributes.title, values[1]:totable(), values[2]:isnan():all():item()})
    assert.near(86400 + 1800, file:read("time", {units = "seconds since 1970-01-01"}):item(), 1e-6)
    support.assert_raises("cannot convert the units 'km' to 's'", file.read, file, "packed", {units = "s"})
    support.assert_raises("dimensions (y, x), not (time, x)", file.read, file, "packed", {dimensions = {"time", "x"}})
    file:close()
    support.assert_raises("closed", file.read, file, "time")
  end)

  it("in the classic format are refused if even one value is cut off", function()
    local path, bytes = support.folder() .. "/a.nc", classic_netcdf{times = {1e9, 1e9 + 30}}
    assert(netcdf.open(support.write(path, bytes))):close()
    fails("cut off", netcdf.open(support.write(path, bytes:sub(1, -5))))
    fails("not a netCDF file", netcdf.open(support.write(path, "time,beta\n1,2\n")))
  end)
end)

describe("classic netCDF files", function()
  it("give their records in every version, in any order of reading", function()
    for _, version in ipairs{1, 2, 5} do
      local times = nephos.range(1, 40):totable()
      local file <close> = assert(netcdf.open(support.write(support.folder() .. "/a.nc",
        classic_netcdf{times = times, version = version, gates = version * 1000,
          beta = function(time, range) return (time + range) * 3e-12 end})))
      assert.same((-nephos.range(1, 40)):totable(), file:read("nn1"):totable())
      support.assert_close(nephos.range(1, 40):unsqueeze(2) + file:read("range"), file:read("beta_raw"), 1e-7)
      assert.same(times, (file:read("time") - 2082844800):totable())
      assert.is_nil(file:read_text("time"))
    end
  end)
end)
