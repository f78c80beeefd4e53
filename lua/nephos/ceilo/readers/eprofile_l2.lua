local failure = require "nephos.failure"
local fields = require "nephos.ceilo.readers.fields"
local netcdf = require "nephos.netcdf"
local tensor = require "nephos.tensor"

local BETA = "attenuated_backscatter_0"

local reader = {name = "E-PROFILE L2", usual_seconds = 300}

---@param file nephos.NetcdfFile
function reader.matches(file)
  return file:has(BETA) and file:has("altitude")
end

---@param file nephos.NetcdfFile
function reader.header(file)
  local site = fields.text(file, "wigos_station_id") or fields.text(file, "wmo_id")
    or fields.text(file, "site_location")
  if not site then failure.raise("it names no station: it has no wigos_station_id") end
  local letter = fields.text(file, "instrument_id")
  local time = file:read("time", {units = fields.UNIX_SECONDS}):round()
  local start = file:has("start_time") and file:read("start_time", {units = fields.UNIX_SECONDS})
  return {
    station = letter and site .. "-" .. letter or site,
    instrument = fields.text(file, "instrument_type"),
    serial = fields.text(file, "instrument_serial_number"),
    firmware = fields.text(file, "instrument_firmware_version"),
    latitude = fields.number(file, "station_latitude", 90),
    longitude = fields.number(file, "station_longitude", 360),
    altitude = fields.number(file, "station_altitude", 9000),
    time = time,
    -- Some files count start_time from MATLAB's epoch, a whole number of days away.
    seconds = start and start:size() == time:size() and (time - start:round()) % 86400,
  }
end

---The quality flag is not applied: it marks most of an ordinary day, and would blank the picture.
---@param file nephos.NetcdfFile
---@param header table
function reader.profiles(file, header)
  if not header.altitude then failure.raise("it has no station_altitude, so heights above ground are unknown") end
  local units = file:describe(BETA).units
  if type(units) ~= "string" then failure.raise("%s has no units", BETA) end
  local factor = netcdf.convert_units(tensor.tensor(1), units, fields.BETA_UNITS):item()
  return file:read("altitude", {units = "m"}) - header.altitude,
    file:read(BETA, {dtype = "float32", dimensions = {"time", "altitude"}}) * factor
end

return reader
