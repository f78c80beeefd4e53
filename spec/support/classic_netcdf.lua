-- A CHM15k file in the classic netCDF format, which Nephos does not write, laid out by the format's specification.
local TEXT, SHORT, FLOAT, DOUBLE = 2, 3, 5, 6
local FROM_1904 = 2082844800

-- file: {times (Unix), gates, spacing, beta = function(time, range) in m-1 sr-1, zenith, serial, firmware, and the
-- format's version: 1, 2 or 5}
return function(file)
  local gates, spacing, version = file.gates or 700, file.spacing or 15, file.version or 1
  local function counts(...) return string.pack(">" .. (version == 5 and "I8" or "I4"):rep(select("#", ...)), ...) end
  local function word(value) return string.pack(">I4", value) end
  local function padded(text) return counts(#text) .. text .. ("\0"):rep(-#text % 4) end
  local function attributes(values)
    local parts = {}
    for name, text in pairs(values) do parts[#parts + 1] = padded(name) .. word(TEXT) .. padded(text) end
    table.sort(parts)
    return word(12) .. counts(#parts) .. table.concat(parts)
  end
  local variables = {
    {"range", {1}, {units = "m"}, FLOAT, 4 * gates}, {"zenith", {}, {units = "degree"}, FLOAT, 4},
    {"time", {0}, {units = "seconds since 1904-01-01 00:00:00.000 00:00"}, DOUBLE, 8},
    {"nn1", {0}, {units = ""}, SHORT, 4}, {"beta_raw", {0, 1}, {units = ""}, FLOAT, 4 * gates},
  }
  local function header(offset)
    local parts = {"CDF" .. string.char(version), counts(#file.times), word(10), counts(2), padded("time"), counts(0),
      padded("range"), counts(gates), attributes{title = "CHM15k Nimbus", device_name = file.serial or "CHM1",
        location = "Here", software_version = "17.05.1 2.13 " .. (file.firmware or "1.040 0")},
      word(11), counts(#variables)}
    for _, variable in ipairs(variables) do
      local name, dimensions, own, kind, size = table.unpack(variable)
      parts[#parts + 1] = padded(name) .. counts(#dimensions, table.unpack(dimensions)) .. attributes(own)
        .. word(kind) .. counts(size) .. string.pack(version == 1 and ">I4" or ">I8", offset)
      offset = offset + size
    end
    return table.concat(parts)
  end
  local parts = {header(#header(0))}
  for gate = 1, gates do parts[#parts + 1] = string.pack(">f", gate * spacing) end
  parts[#parts + 1] = string.pack(">f", file.zenith or 0)
  for number, time in ipairs(file.times) do
    parts[#parts + 1] = string.pack(">di2xx", time + FROM_1904, -number)
    for gate = 1, gates do
      parts[#parts + 1] = string.pack(">f", (file.beta and file.beta(time, gate * spacing) or 1e-6) / 3e-12)
    end
  end
  return table.concat(parts)
end
