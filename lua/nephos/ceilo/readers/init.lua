-- Tells a file's format from its content, and does what all formats share: ordering profiles and bounding their times.
local check = require "nephos.check"
local failure = require "nephos.failure"
local intervals = require "nephos.ceilo.intervals"
local native = require "nephos.native"
local netcdf = require "nephos.netcdf"
local tensor = require "nephos.tensor"

local readers = {}

---@class nephos.CeiloFile
---@field format string
---@field station string
---@field instrument? string
---@field serial? string
---@field firmware? string
---@field calibration? number what the file's own values were multiplied by, beside any change of units
---@field latitude? number
---@field longitude? number
---@field altitude? number of the station, in metres above sea level
---@field time nephos.Tensor float64 Unix seconds at which each profile's average ends; ascending, with no repeats
---@field start nephos.Tensor when each average began
---@field height nephos.Tensor float64 gate centres, in metres above ground
---@field beta nephos.Tensor float32, time x height, in m-1 sr-1; NaN where nothing was measured

---@class nephos.CeiloReader
---@field name string
---@field usual_seconds number the averaging time, where a file does not tell
---@field matches fun(file: nephos.NetcdfFile): boolean
---@field header fun(file: nephos.NetcdfFile): table the facts above, with `time` and perhaps `seconds`, as stored
---@field profiles fun(file: nephos.NetcdfFile, header: table): nephos.Tensor, nephos.Tensor heights and backscatter

---@type nephos.CeiloReader[]
local FORMATS = {(require "nephos.ceilo.readers.eprofile_l2"), (require "nephos.ceilo.readers.chm15k")}

local EARLIEST, LATEST, LONGEST_AVERAGE = 86400, 7258118400, 3600 -- 1970-01-02, 2200-01-01, an hour

---@param time nephos.Tensor
---@return nephos.Tensor rows of the profiles with a believable time, in order, and the first of any repeats
local function usable_rows(time)
  local rows = (time:ge(EARLIEST) & time:lt(LATEST)):nonzero()
  if #rows == 0 then failure.raise("it has no profile with a valid time") end
  return rows:gather(1, (select(2, intervals.distinct(time:gather(1, rows)))))
end

---@param time nephos.Tensor
---@param stated nephos.Tensor? seconds
---@param usual number
---@return nephos.Tensor
local function interval_starts(time, stated, usual)
  local steps = time:diff()
  -- A lone long step is a gap, and must not pass for the averaging time.
  local seconds = #steps > 0 and steps:median():item() or usual
  if seconds > LONGEST_AVERAGE or #steps < 3 and seconds > usual then seconds = usual end
  local start = time - (stated and tensor.where(stated:gt(0) & stated:le(LONGEST_AVERAGE), stated, seconds) or seconds)
  return intervals.without_overlap(start, time)
end

---@param height nephos.Tensor
---@param beta nephos.Tensor
local function ascending_gates(height, beta)
  if height:rank() ~= 1 or #height < 2 then failure.raise("it has fewer than two heights") end
  if height:diff():lt(0):all():item() then height, beta = height:flip(1), beta:flip(2) end
  if not (height:diff():gt(0):all():item() and height:abs():lt(1e6):all():item()) then
    failure.raise("its heights are missing or not in order")
  end
  return height, beta
end

---@param path string
---@param with_profiles boolean
local function read(path, with_profiles)
  local scope <close> = native.scope()
  local file <close> = failure.unwrap(netcdf.open(path))
  local reader
  for _, format in ipairs(FORMATS) do reader = reader or format.matches(file) and format end
  if not reader then failure.raise("this netCDF file is neither E-PROFILE L2 nor from a CHM15k") end

  local result = reader.header(file)
  if result.time:rank() ~= 1 then failure.raise("its time is not a list of stamps") end
  local stored_count, rows, stated = #result.time, usable_rows(result.time), result.seconds
  stated = stated and (stated:size() == 1 or stated:size() == stored_count)
    and stated:flatten():expand(stored_count):gather(1, rows)
  result.format, result.seconds, result.time = reader.name, nil, scope:keep(result.time:gather(1, rows))
  result.start = scope:keep(interval_starts(result.time, stated or nil, reader.usual_seconds))
  if with_profiles then
    local height, beta = ascending_gates(reader.profiles(file, result))
    if beta:size(1) ~= stored_count or beta:size(2) ~= #height then
      failure.raise("its backscatter does not match its axes")
    end
    if not rows:equal(tensor.range(1, stored_count)) then beta = beta:gather(1, rows) end
    result.height, result.beta = scope:keep(height:contiguous(), beta:contiguous())
  end
  return result
end

---@param path string
---@return nephos.CeiloFile?
---@return string? message
function readers.read(path)
  return failure.catch_for(check.type(path, "string", "a path"), read, path, true)
end

---Like `read`, without `height` and `beta`.
---@param path string
---@return nephos.CeiloFile?
---@return string? message
function readers.read_header(path)
  return failure.catch_for(path, read, path, false)
end

return readers
