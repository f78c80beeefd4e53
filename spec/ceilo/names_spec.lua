local catalogues = require "spec.support.catalogues"
local journal = require "nephos.ceilo.labels.journal"
local labels = require "nephos.ceilo.labels"
local support = require "spec.support"

local MIDNIGHT, HOUR = 1719792000, 3600

local function hours(first, last) return MIDNIGHT + first * HOUR, MIDNIGHT + last * HOUR end

local function slice(station, first, last, ...)
  local start, stop = hours(first, last)
  return {station, start, stop, ...}
end

local function label(station, first, last, name)
  local start, stop = hours(first, last)
  return {station = station, start = start, stop = stop, name = name}
end

local function names_of(entries, catalogue)
  local names, found = labels.from_entries(entries, catalogue.fingerprint), {}
  for i, place in ipairs(names:of_slices(catalogue):totable()) do found[i] = names.list[place] or "" end
  return found, names
end

describe("names", function()
  local catalogue = catalogues.of_slices{
    slice("A", 0, 4, 1, {1, 0, 0}), slice("A", 4, 8, 2, {0, 1, 0}), slice("A", 8, 12, 1, {1, 0.1, 0}, 2),
    slice("A", 24, 30, 1, {1, 0.2, 0}), slice("B", 0, 4, 2, {0.2, 1, 0}), slice("B", 4, 8, 3, {0.1, 1, 0}),
    slice("B", 8, 12, 4, {0, 0, 1})}
  local model = catalogue.fingerprint

  it("are empty in a folder without labels, and come back from its file", function()
    local folder = support.folder()
    assert.same({}, labels.open(folder, model).list)
    assert.same({0, 0, 0, 0, 0, 0, 0}, labels.open(folder, model):of_slices(catalogue):totable())
    local entries = {{model = model, cluster = 2, name = "туман"}, label("A", 0, 4, "rain"), label("A", 0, 4, "")}
    journal.write(folder, entries)
    assert.same(entries, journal.read(folder))
    assert.same({"туман"}, labels.open(folder, model).list)
  end)

  it("never attach to another model's clusters", function()
    local found, names = names_of({{model = "0000000000000000", cluster = 1, name = "fog"}}, catalogue)
    assert.same({{}, {}, ""}, {names.list, names.of_cluster, table.concat(found)})
  end)

  it("come from a slice's label, then its cluster, then the examples, and not to strange or unlike slices", function()
    local entries = {label("A", 0, 4, "fog"), label("A", 4, 8, "rain"), {model = model, cluster = 3, name = "snow"}}
    assert.same({"fog", "rain", "", "fog", "rain", "snow", ""}, (names_of(entries, catalogue)))
    entries[4], entries[5] = label("A", 8, 12, "smoke"), label("B", 4, 8, "rain")
    assert.same({"smoke", "rain"}, {names_of(entries, catalogue)[3], names_of(entries, catalogue)[6]})
  end)

  it("are proposed for clusters without one", function()
    local entries = {label("A", 0, 4, "fog"), label("A", 4, 8, "rain"), {model = model, cluster = 3, name = "snow"}}
    local names = labels.from_entries(entries, model)
    assert.same({{name = "fog", share = 2 / 3}, {name = "rain", share = 1}}, names:proposals(catalogue))
    assert.same({[3] = "snow"}, names.of_cluster)
  end)

  it("are only proposed while the examples have a single one", function()
    local found, names = names_of({label("A", 4, 8, "rain")}, catalogue)
    assert.same({"", "rain", "", "", "", "", ""}, found)
    assert.same({nil, {name = "rain", share = 1}, {name = "rain", share = 1}}, names:proposals(catalogue))
  end)

  it("find their slices after the days are cut otherwise", function()
    local recut = catalogues.of_slices{slice("A", 0, 3), slice("A", 0, 24), slice("A", 1, 2), slice("A", 3, 9),
      {"A", MIDNIGHT + 3 * HOUR, MIDNIGHT + 9 * HOUR + 120}}
    local names = labels.from_entries({label("A", 0, 4, "fog"), label("A", 4, 8, "rain"), label("A", 20, 21, "snow"),
      label("C", 0, 4, "snow")}, model)
    assert.same({{1, 4}, {[1] = 1, [4] = 2, [5] = 2}}, {names:labelled(recut)})
  end)
end)
