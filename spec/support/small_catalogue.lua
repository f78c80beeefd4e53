-- A catalogue from a list of slices, for specs that need no model.
local nephos = require "nephos"

local DAY = 86400

-- Each slice is {station, start, stop, cluster, embedding, strangeness}, and they come in the catalogue's order.
-- `positions` gives a station's latitude and longitude.
return function(listed, positions)
  local stations, days = {}, {station = {}, midnight = {}}
  local slices, embeddings = {day = {}, first = {}, last = {}, cluster = {}, probability = {}, strangeness = {}}, {}
  for i, slice in ipairs(listed) do
    local station, start, stop, cluster, embedding, strangeness = table.unpack(slice)
    if not stations[1] or stations[#stations].name ~= station then
      local latitude, longitude = table.unpack(positions and positions[station] or {0 / 0, 0 / 0})
      stations[#stations + 1] = {name = station, latitude = latitude, longitude = longitude}
    end
    local day, midnight = #days.station, start - start % DAY
    if days.station[day] ~= #stations or days.midnight[day] ~= midnight then
      days.station[day + 1], days.midnight[day + 1] = #stations, midnight
    end
    slices.day[i], slices.first[i], slices.last[i] = #days.station, start % DAY // 60 + 1, (stop - midnight) // 60
    slices.cluster[i], slices.probability[i], slices.strangeness[i] = cluster or 1, 1, strangeness or 0.5
    embeddings[i] = embedding or {1, 0}
  end
  for name, column in pairs(days) do days[name] = nephos.tensor(column, {dtype = "int64"}) end
  for name, column in pairs(slices) do
    local is_real = name == "probability" or name == "strangeness"
    slices[name] = nephos.tensor(column, {dtype = is_real and "float32" or "int32"})
  end
  return {fingerprint = "1234567890123e45", settings = {clusters = 4}, stations = stations, days = days,
    slices = slices, embeddings = function() return nephos.tensor(embeddings):normalize() end}
end
