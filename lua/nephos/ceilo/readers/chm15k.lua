-- The Lufft CHM15k's own netCDF files.
local failure = require "nephos.failure"
local fields = require "nephos.ceilo.readers.fields"

-- beta_raw is in the instrument's own units. This factor is typical; single instruments differ severalfold.
local CALIBRATION = 3e-12
local FIRST_RANGE_CORRECTED_FIRMWARE = 0.702

local reader = {name = "CHM15k", usual_seconds = 30}

---@param file nephos.NetcdfFile
function reader.matches(file)
  local title = (fields.text(file, "title") or "") .. (fields.text(file, "device_name") or "")
  return (file:has("beta_raw") or file:has("beta_att")) and file:has("range") and title:upper():find("CHM") ~= nil
    and not file.attributes.cloudnet_file_type
end

---@param file nephos.NetcdfFile
---@return string? version the third of "OS FPGA firmware [mode]", or thousandths in the oldest files
local function firmware_of(file)
  local version = file.attributes.software_version
  if type(version) == "number" then return ("%.3f"):format(version / 1000) end
  local text = fields.text(file, "software_version") or fields.text(file, "firmware_version")
  return text and text:match("^%S+%s+%S+%s+(%S+)")
end

---@param file nephos.NetcdfFile
function reader.header(file)
  local firmware, calibrated = firmware_of(file), file:has("beta_att")
  if not calibrated and (file:describe("beta_raw").units or "") ~= "" then
    failure.raise("this CHM15k file was rewritten with beta_raw in other units, whose calibration is unknown")
  end
  if not calibrated and (tonumber(firmware) or 0) < FIRST_RANGE_CORRECTED_FIRMWARE then
    failure.raise("CHM15k firmware before %s stores a signal-to-noise ratio, which Nephos cannot read; this is %s",
      FIRST_RANGE_CORRECTED_FIRMWARE, firmware or "unknown")
  end
  local serial = fields.text(file, "device_name") or fields.text(file, "source")
  local site = fields.text(file, "wigos_id") or fields.text(file, "location")
  return {
    station = site and serial and site .. "-" .. serial or site or serial or "CHM15k",
    instrument = "CHM15k",
    serial = serial,
    firmware = firmware,
    calibration = calibrated and 1 or CALIBRATION,
    latitude = fields.number(file, "latitude", 90),
    longitude = fields.number(file, "longitude", 360),
    altitude = fields.number(file, "altitude", 9000),
    time = (file:read("time", {units = fields.UNIX_SECONDS}) * 1000):round() / 1000,
    seconds = file:has("average_time") and file:read("average_time") / 1000,
  }
end

---@param file nephos.NetcdfFile
---@param header table
function reader.profiles(file, header)
  local tilt = fields.number(file, "zenith", 180) or 0
  if math.abs(tilt) > 80 then failure.raise("the instrument points %g degrees from the vertical", tilt) end
  local beta = file:read(file:has("beta_att") and "beta_att" or "beta_raw",
    {dtype = "float32", dimensions = {"time", "range"}})
  return file:read("range", {units = "m"}) * math.cos(math.rad(tilt)), beta * header.calibration
end

return reader
