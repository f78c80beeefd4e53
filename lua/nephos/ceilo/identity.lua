-- Settles which of an archive's files are of one station, where a single file cannot tell.
local check = require "nephos.check"
local naming = require "nephos.ceilo.naming"
local native = require "nephos.native"
local readers = require "nephos.ceilo.readers"

local identity = {}

-- In degrees of latitude: about 100 m, which covers positions that were rounded to three decimals.
local SAME_PLACE = 0.001

-- Two files are rivals if they share this much of the longer one's span.
local RIVAL_OVERLAP = 0.75

---@param entries nephos.ArchiveEntry[]
---@param key_of fun(entry: nephos.ArchiveEntry): string?
---@return table<string, nephos.ArchiveEntry[]>
local function grouped(entries, key_of)
  local groups = {}
  for _, entry in ipairs(entries) do
    local key = key_of(entry)
    if key then
      groups[key] = groups[key] or {}
      table.insert(groups[key], entry)
    end
  end
  return groups
end

---@param paths string[] two
---@return boolean whether they have a profile in common, as two records of one instrument do
local function share_a_profile(paths)
  local seen = {}
  for _, path in ipairs(paths) do
    local _ <close> = native.scope()
    local file = readers.read(path)
    if not file then return true end
    local width = math.min(#file.height, 32)
    for lowest in native.to_bytes(file.beta:slice(2, 1, width)):gmatch(("...."):rep(width)) do
      if (seen[lowest] or path) ~= path then return true end
      seen[lowest] = path
    end
  end
  return false
end

---@param series nephos.ArchiveEntry[] in order of time
---@return boolean whether files with different folders or stems measured different things at one time
local function has_rivals(series)
  local tried = {}
  local function place(entry) return entry.origin.folders .. "/" .. entry.origin.stem end
  for i, one in ipairs(series) do
    for _, other in ipairs{table.unpack(series, i + 1, i + 3)} do
      local pair, longer = place(one) .. place(other), math.max(one.last - one.first, other.last - other.first)
      if place(one) ~= place(other) and one.format == other.format and not tried[pair]
        and math.min(one.last, other.last) - other.first > RIVAL_OVERLAP * longer then
        if not share_a_profile{one.path, other.path} then return true end
        tried[pair] = true
      end
    end
  end
  return false
end

---Names without a date follow no logger's rule, so they say little about which files belong together.
---@param series nephos.ArchiveEntry[]
---@return boolean whether such files differ both in their words and in their firmware
local function is_collection(series)
  local firmware, words = {}, {}
  for _, entry in ipairs(series) do
    if not entry.origin.dated then
      firmware[entry.firmware or ""], words[entry.origin.stem:gsub("%d", "")] = true, true
    end
  end
  return next(firmware, (next(firmware))) ~= nil and next(words, (next(words))) ~= nil
end

---Names unnamed stations by as many folders as tell them apart.
---@param entries nephos.ArchiveEntry[] in order of time
local function tell_unnamed_apart(entries)
  for _, namesakes in pairs(grouped(entries, function(entry)
    return entry.origin and not entry.listed and entry.station or nil
  end)) do
    local places = grouped(namesakes, function(entry) return entry.origin.folders end)
    local depth, distinct = 0, false
    while not distinct do
      local taken, exhausted = {}, true
      depth, distinct = depth + 1, true
      for _, series in pairs(places) do
        local name = naming.station(series[1].origin, depth)
        distinct, taken[name] = distinct and not taken[name], true
        exhausted = exhausted and depth >= naming.deepest(series[1].origin)
      end
      distinct = distinct or exhausted
    end
    for _, series in pairs(places) do
      local by_stem = is_collection(series) or has_rivals(series)
      for _, entry in ipairs(series) do entry.station = naming.station(entry.origin, depth, by_stem) end
    end
  end
end

---A table's pattern may gather the files of two loggers, which must still not be blended.
---@param entries nephos.ArchiveEntry[] in order of time
local function tell_listed_apart(entries)
  for _, namesakes in pairs(grouped(entries, function(entry)
    return entry.origin and entry.listed and entry.station or nil
  end)) do
    for _, entry in ipairs(has_rivals(namesakes) and namesakes or {}) do
      entry.instrument = naming.station(entry.origin, 2, true)
    end
  end
end

---@param entry nephos.ArchiveEntry
---@return string[] keys for each day and each serial number that is long enough to be one instrument's
local function serial_days(entry)
  local keys = {}
  for _, serial in ipairs{entry.serial or "", entry.optics or ""} do
    for midnight in pairs(serial:find("^%a+%d%d%d%d%d%d+$") and entry.days or {}) do
      keys[#keys + 1] = serial:upper() .. " " .. midnight
    end
  end
  return keys
end

---@param entry nephos.ArchiveEntry
---@return number standing of its name: a table's first, then a network's, then by the rank of its product
local function standing(entry)
  return entry.listed and -1 or entry.registered and 0 or entry.rank
end

---Different products that carry one serial number on one day are of one instrument, and take the best of their names.
---@param entries nephos.ArchiveEntry[]
local function join_products(entries)
  local best, renamed = {}, {}
  local function outranks(one, other)
    return standing(one) < standing(other) or standing(one) == standing(other) and one.station < other.station
  end
  for _, entry in ipairs(entries) do
    for _, key in ipairs(serial_days(entry)) do
      if not best[key] or outranks(entry, best[key]) then best[key] = entry end
    end
  end
  for _, entry in ipairs(entries) do
    for _, key in ipairs(standing(entry) > 0 and serial_days(entry) or {}) do
      if best[key].format ~= entry.format and best[key].station ~= entry.station then
        local earlier = renamed[entry.station]
        -- An instrument that served two stations under one name of its own belongs to neither.
        renamed[entry.station] = (earlier == nil or earlier == best[key].station) and best[key].station
      end
    end
  end
  for _, entry in ipairs(entries) do entry.station = standing(entry) > 0 and renamed[entry.station] or entry.station end
end

---Sets each entry's final `station` and `instrument`.
---@param entries nephos.ArchiveEntry[] in order of time
function identity.settle(entries)
  tell_unnamed_apart(entries)
  tell_listed_apart(entries)
  join_products(entries)
end

---@param entries nephos.ArchiveEntry[]
---@return string[] groups of stations that share a position, such as "A and B"
function identity.likely_duplicates(entries)
  local places, group_of = {}, {}
  for _, alike in pairs(grouped(entries, function(entry)
    return entry.latitude and entry.longitude
      and ("%.4f %.4f %s"):format(entry.latitude, entry.longitude, entry.station)
  end)) do
    places[#places + 1] = alike[1]
  end
  table.sort(places, function(a, b) return a.latitude < b.latitude end)
  for i, one in ipairs(places) do
    for j = i + 1, #places do
      local other = places[j]
      if other.latitude - one.latitude > SAME_PLACE then break end
      local east = math.abs((one.longitude - other.longitude + 180) % 360 - 180) * math.cos(math.rad(one.latitude))
      if east <= SAME_PLACE and one.station ~= other.station then
        local group = group_of[one.station] or {[one.station] = true}
        for station in pairs(group_of[other.station] or {[other.station] = true}) do group[station] = true end
        for station in pairs(group) do group_of[station] = group end
      end
    end
  end
  local lines = {}
  for _, group in pairs(group_of) do lines[table.concat(check.sorted_keys(group), " and ")] = true end
  return check.sorted_keys(lines)
end

return identity
