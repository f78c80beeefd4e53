local archive = require "nephos.ceilo.archive"
local chm15k = require "spec.support.classic_netcdf"
local cut = require "nephos.ceilo.cut"
local files = require "nephos.files"
local grid = require "nephos.ceilo.grid"
local nephos = require "nephos"
local options = require "nephos.ceilo.options"
local support = require "spec.support"

local MIDNIGHT, LIMITS = 1719792000, {1e-7, 1e-4} -- 2024-07-01
local PALETTE = grid.palette(options.specs.colours.default)

local function stamps(first_minute, last_minute, step)
  return nephos.range(MIDNIGHT + 60 * (first_minute - 1) + step, MIDNIGHT + 60 * last_minute, step):totable()
end

local function code(beta)
  return 1 + math.floor(254 * math.log(beta / 1e-7) / math.log(1e3) + 0.5)
end

local function days_of(contents)
  local folder, days = support.folder(), {}
  for name, content in pairs(contents) do support.write(("%s/%s.nc"):format(folder, name), chm15k(content)) end
  archive.scan(files.find{folder}, {}, true):each_day(LIMITS, "", function(day)
    local kept = {facts = day.facts, windows = cut(day, PALETTE)}
    for _, part in ipairs{"picture", "screened", "descriptors", "measured"} do
      kept[part] = require("nephos.native").unscope(day[part]:clone())
    end
    days[#days + 1] = kept
  end)
  return days
end

describe("reading", function()
  it("meets an independent decoder's values for real CHM15k and E-PROFILE L2 files", function()
    local folder, count = support.data("ceilometer") or pending("no test data"), 0
    for line in io.lines(folder .. "/EXPECTED.tsv") do
      local name, profiles, gates, first_time, top, sum = line:match("^(%S+)\t(%S+)\t(%S+)\t(%S+)\t(%S+)\t(%S+)")
      if name:find("^chm15k/") or name:find("^eprofile_l2/") then
        local file = assert(nephos.ceilo.read(folder .. "/" .. name))
        assert.same({tonumber(profiles), tonumber(gates)}, file.beta:shape(), name)
        assert.equal(first_time, grid.iso_time(math.floor(file.time[1]:item() + 0.5)), name)
        assert.near(tonumber(top), file.height[-1]:item(), 1, name)
        assert.near(1, file.beta[1][file.beta[1]:isfinite()]:abs():sum():item() / tonumber(sum), 0.005, name)
        count = count + 1
      end
    end
    assert.is_true(count > 20)
    local file = assert(nephos.ceilo.read(folder .. "/eprofile_l2/L2_0-20000-0-06610_A20260225.nc"))
    assert.same({"0-20000-0-06610-A", 300}, {file.station, (file.time - file.start):max():item()})
  end)

  it("orders profiles, drops repeats and bad times, calibrates, and corrects for tilt", function()
    local path = support.write(support.folder() .. "/a",
      chm15k{zenith = 60, times = {MIDNIGHT + 60, MIDNIGHT + 30, MIDNIGHT + 60, -2e9},
      beta = function(time) return (time - MIDNIGHT) * 1e-7 end})
    local file = assert(nephos.ceilo.read(path))
    assert.same({"Here-CHM1", {30, 60}, {0, 30}},
      {file.station, (file.time - MIDNIGHT):totable(), (file.start - MIDNIGHT):totable()})
    support.assert_close({3e-6, 6e-6}, file.beta:select(2, 1), 1e-6)
    assert.near(700 * 15 / 2, file.height[-1]:item(), 1e-6)
  end)

  it("refuses files whose values it would get wrong", function()
    local path = support.folder() .. "/a.nc"
    support.assert_fails("firmware before 0.702",
      nephos.ceilo.read(support.write(path, chm15k{times = {MIDNIGHT}, firmware = "0.559"})))
    support.assert_fails("no profile with a valid time", nephos.ceilo.read(support.write(path, chm15k{times = {}})))
    assert(nephos.netcdf.write(path, {variables = {x = {values = 1}}}))
    support.assert_fails("neither E-PROFILE L2 nor from a CHM15k", nephos.ceilo.read(path))
  end)
end)

describe("a day", function()
  it("is filled over the interval that each profile averages, so midnight starts no new one", function()
    local days = days_of{{times = stamps(1381, 1440, 300), beta = function(time)
      return time == MIDNIGHT + 86400 and 1e-5 or 1e-6
    end}}
    assert.same({1, MIDNIGHT, 60}, {#days, days[1].facts.midnight, days[1].facts.minutes})
    assert.same({0, code(1e-6), code(1e-6), code(1e-5), code(1e-5)},
      days[1].picture[100]:gather(1, {1380, 1381, 1435, 1436, 1440}):totable())
  end)

  it("averages in linear space, and keeps no signal apart from no measurement", function()
    local day = days_of{{times = stamps(1, 2, 30), gates = 400, beta = function(time)
      return ({3e-6, -1e-6, -1e-6, 0})[(time - MIDNIGHT) // 30]
    end}}[1]
    assert.same({code(1e-6), 1, 0}, day.picture[-1]:slice(1, 1, 3):totable())
    assert.equal(101, day.picture:select(2, 1):gt(0):sum():item()) -- gates end at 6,007.5 m
  end)

  it("puts a cloud at its height in both images and in the descriptors", function()
    local day = days_of{{times = stamps(1, 5, 60), beta = function(_, range) return range > 3000 and range <= 3300
      and 2e-5 or 0 end}}[1]
    assert.same({112, 113, 114, 115, 116, 117}, day.picture:select(2, 1):gt(1):nonzero():totable())
    local row = grid.SCREENED_ROWS + 1 - day.screened:select(2, 1):argmax():item()
    assert.near(3150, grid.screened_edges():slice(1, row, row + 1):mean():item(), 150)
    assert.same({0, 0, 0, 1, 0, 0, 3015, 300, 0}, day.descriptors[1]:slice(1, 1, 9):totable())
  end)

  it("has noise screened from the model's image, and high cloud kept", function()
    local stream = nephos.random.stream(1)
    local day = days_of{{times = stamps(1, 30, 60), beta = function(_, range)
      return 2e-6 * (range / 1e4) ^ 2 * stream:normal() + (range > 8000 and range < 8600 and 3e-5 or 0)
    end}}[1]
    assert.is_true(day.picture:slice(1, 1, 15):slice(2, 1, 30):gt(code(4e-7)):mean():item() > 0.25)
    assert.is_true(day.screened:slice(1, 1, 4):slice(2, 1, 30):gt(code(4e-7)):mean():item() < 0.01)
    assert.equal(30, day.descriptors:slice(1, 1, 30):select(2, 7):ge(8000):sum():item())
  end)

  it("merges short files across midnight, overlaps and a change of gates, but never two stations", function()
    local days = days_of{z = {times = stamps(-9, 20, 60)}, a = {times = stamps(11, 30, 60)},
      m = {times = stamps(31, 45, 60), gates = 350, spacing = 30}, other = {times = stamps(1, 7, 60), serial = "CHM2"}}
    local found = {}
    for i, day in ipairs(days) do found[i] = {day.facts.station, day.facts.midnight - MIDNIGHT, day.facts.minutes} end
    assert.same({{"Here-CHM1", -86400, 10}, {"Here-CHM1", 0, 45}, {"Here-CHM2", 0, 7}}, found)
    assert.is_true(days[2].picture:slice(2, 1, 45):eq(code(1e-6)):all():item())
  end)

  it("is sliced where its weather changes, and never across an outage or for an empty top", function()
    local function beta(time, range)
      return time > MIDNIGHT + 3600 and time <= MIDNIGHT + 7200 and range > 1000 and range < 2500 and 5e-5 or 2e-7
    end
    local morning = table.move(stamps(201, 240, 300), 1, 8, 39, stamps(1, 190, 300))
    local day = days_of{{times = morning, beta = beta, gates = 400},
      {times = stamps(601, 700, 300), beta = beta, gates = 400}}[1]
    assert.equal(330, day.facts.minutes)
    assert.same({{1, 240}, {601, 700}}, {day.windows[1], day.windows[#day.windows]})
    assert.is_true(#day.windows > 2)
    for i = 2, #day.windows - 1 do
      assert.is_true(math.abs(day.windows[i][1] - 61) <= 6 and math.abs(day.windows[i][2] - 120) <= 6)
    end
  end)
end)
