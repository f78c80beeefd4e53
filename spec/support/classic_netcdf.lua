-- A CHM15k file in the classic netCDF format, which Nephos does not write, laid out by the format's specification.
local FLOAT, DOUBLE, TEXT = 5, 6, 2
local FROM_1904 = 2082844800

local function padded(text) return string.pack(">I4", #text) .. text .. ("\0"):rep(-#text % 4) end

local function attributes(values)
  local parts = {}
  for name, text in pairs(values) do parts[#parts + 1] = padded(name) .. string.pack(">I4", TEXT) .. padded(text) end
  return string.pack(">I4I4", #parts > 0 and 12 or 0, #parts) .. table.concat(parts)
end

-- file: {times (Unix), gates, spacing, beta = function(time, range) in m-1 sr-1, zenith, serial, firmware}
return function(file)
  local gates, spacing = file.gates or 700, file.spacing or 15
  local variables = {
    {"range", {1}, {units = "m"}, FLOAT, 4 * gates}, {"zenith", {}, {units = "degree"}, FLOAT, 4},
    {"time", {0}, {units = "seconds since 1904-01-01 00:00:00.000 00:00"}, DOUBLE, 8},
    {"beta_raw", {0, 1}, {units = ""}, FLOAT, 4 * gates},
  }
  local function header(offset)
    local parts = {"CDF\1", string.pack(">I4I4I4", #file.times, 10, 2), padded("time"), "\0\0\0\0", padded("range"),
      string.pack(">I4", gates), attributes{title = "CHM15k Nimbus", device_name = file.serial or "CHM1",
      location = "Here",
        software_version = "17.05.1 2.13 " .. (file.firmware or "1.040 0")}, string.pack(">I4I4", 11, #variables)}
    for _, variable in ipairs(variables) do
      local name, dimensions, own, kind, size = table.unpack(variable)
      parts[#parts + 1] = padded(name)
        .. string.pack(">I4" .. ("I4"):rep(#dimensions), #dimensions, table.unpack(dimensions))
        .. attributes(own) .. string.pack(">I4I4I4", kind, size, offset)
      offset = offset + size
    end
    return table.concat(parts)
  end
  local parts = {header(#header(0))}
  for gate = 1, gates do parts[#parts + 1] = string.pack(">f", gate * spacing) end
  parts[#parts + 1] = string.pack(">f", file.zenith or 0)
  for _, time in ipairs(file.times) do
    parts[#parts + 1] = string.pack(">d", time + FROM_1904)
    for gate = 1, gates do
      parts[#parts + 1] = string.pack(">f", (file.beta and file.beta(time, gate * spacing) or 1e-6) / 3e-12)
    end
  end
  return table.concat(parts)
end
