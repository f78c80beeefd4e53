local csv = require "nephos.csv"
local files = require "nephos.files"
local html = require "nephos.html"
local nephos = require "nephos"
local stored_format = require "nephos.stored_format"
local support = require "spec.support"

local hdf5, netcdf, fails = nephos.hdf5, nephos.netcdf, support.assert_fails

describe("HDF5 files", function()
  it("keep tensors of every type and shape", function()
    local path = support.folder() .. "/a.h5"
    for _, dtype in ipairs{"bool", "uint8", "int8", "uint16", "int16", "int32", "int64", "bfloat16", "float32",
      "float64"} do
      local x = (nephos.rand{3, 4} * 100):to(dtype)
      local tree = {view = x:transpose(), scalar = x[1][1], none = x:slice(1, 1, 0)}
      assert(hdf5.write(path, tree))
      for name, found in pairs(hdf5.read(path)) do
        assert.is_true(found:dtype() == dtype and found:equal(tree[name]))
        tree[name] = nil
      end
      assert.same({}, tree)
    end
  end)

  it("keep settings exactly", function()
    local path = support.folder() .. "/a.h5"
    local tree = {a = {b = {third = 1 / 3, big = math.maxinteger, on = false}, empty = {}}, text = "Zürich", blank = "",
      list = {1e-7, 2}, names = {"a", "", "c"}, one = {"x"}}
    assert(hdf5.write(path, tree))
    assert.same(tree, hdf5.read(path))
  end)

  it("from h5py are read, whole or in part", function()
    local tree = assert(hdf5.read("spec/reference/h5py.h5"))
    assert.same({{{0, 1, 2}, {3, 4, 5}}, {0.5, -2}, {4000000000}, {true, false}, {"ab", "cde"}},
      {tree.big_endian:totable(), tree.half:totable(), tree.unsigned:totable(), tree.mask:totable(), tree.fixed})
    assert.same({"Zürich", {1e-7, 0.1 + 0.2}, 3}, {tree.group.name, tree.group.limits, tree.group.count})
    assert.is_nil(tree.elsewhere or tree.compound)
    assert.same({10, 11},
      hdf5.read("spec/reference/h5py.h5", {dataset = "group/packed", first = 11, count = 2}):totable())
    fails("no entries 100 to 101",
      hdf5.read("spec/reference/h5py.h5", {dataset = "group/packed", first = 100, count = 2}))
  end)

  it("are left whole by a write that fails", function()
    local folder, looped = support.folder(), {}
    looped.self = looped
    assert(hdf5.write(folder .. "/a.h5", {x = 1}))
    support.assert_raises("cannot be stored", hdf5.write, folder .. "/a.h5", {f = print})
    support.assert_raises("holds itself", hdf5.write, folder .. "/a.h5", looped)
    support.assert_raises("mixes a list", hdf5.write, folder .. "/a.h5", {x = {1, y = 2}})
    assert.same({{x = 1}, {"a.h5"}}, {hdf5.read(folder .. "/a.h5"), files.list(folder)})
  end)

  it("that are cut off, foreign or newer give the cause", function()
    local path, format = support.folder() .. "/a.h5", stored_format.define("nephos test", 1)
    local function read() return require("nephos.failure").catch(format.read, format, path) end
    stored_format.define("nephos test", 2):write(path, {})
    fails("version 2, and this Nephos reads version 1", read())
    assert(hdf5.write(path, {x = nephos.ones{1000}}))
    fails("another program's file", read())
    fails("not a whole HDF5 file", hdf5.read(support.write(path, support.read(path):sub(1, 3000))))
  end)
end)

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
    local path, bytes = support.folder() .. "/a.nc", require "spec.support.classic_netcdf"{times = {1e9, 1e9 + 30}}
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
        require "spec.support.classic_netcdf"{times = times, version = version, gates = version * 1000,
          beta = function(time, range) return (time + range) * 3e-12 end})))
      assert.same((-nephos.range(1, 40)):totable(), file:read("nn1"):totable())
      support.assert_close(nephos.range(1, 40):unsqueeze(2) + file:read("range"), file:read("beta_raw"), 1e-7)
      assert.same(times, (file:read("time") - 2082844800):totable())
      assert.is_nil(file:read_text("time"))
    end
  end)
end)

describe("users' text", function()
  it("stays text in a table and on a page", function()
    assert.equal([["a,""b""",'=1+1,-2,0.5]] .. "\n", csv.line{'a,"b"', "=1+1", -2, 0.5})
    assert.equal("<p>&lt;b&gt;&quot;${y}<i></p>",
      tostring(html.fill("<p>${x}</p>", {x = {'<b>"${y}', html.fill("<i>")}})))
  end)
end)

describe("folders", function()
  it("are searched once, past links, hidden files and the output", function()
    local folder = support.folder()
    for _, name in ipairs{"a/1", "a/.hidden", "out/2"} do files.write(folder .. "/" .. name, "x") end
    require("lfs").link(folder, folder .. "/a/loop", true)
    require("lfs").link(folder .. "/none", folder .. "/broken", true)
    local found, problems = files.find({folder .. "/", folder .. "/a/1"}, folder .. "/out")
    assert.same({1, folder .. "/a/1", {folder .. "/broken: a link to nothing"}}, {#found, found[1].path, problems})
  end)

  it("take one run at a time", function()
    local folder = support.folder()
    do
      local _ <close> = files.lock_folder(folder)
      support.assert_raises("another run is writing", files.lock_folder, folder)
    end
    local _ <close> = files.lock_folder(folder)
  end)
end)
