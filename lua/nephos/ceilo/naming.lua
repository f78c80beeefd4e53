-- Station names for files that carry none, from where they lie and what they are called.
local dates = require "nephos.ceilo.dates"
local encoding = require "nephos.encoding"
local files = require "nephos.files"
local native = require "nephos.native"

local naming = {}

-- Folders that sort one station's files by kind.
local PLAIN_FOLDERS = {alcf = true, cl2nc = true, dat = true, data = true, l0 = true, l1 = true, log = true,
  logs = true, nc = true, netcdf = true, raw = true}

local DATE = "\1"

---@class nephos.Origin
---@field folders string those that may name a station, from the root, with a slash before each
---@field dated boolean whether the file's name holds a date
---@field series string what stands before the date in the file's name
---@field stem string the whole name without its dates and endings
---@field instrument string the model, and its unit unless that is the factory's 0

---@param text string
---@return string marked with one character for each date and whatever time follows it
local function with_dates_marked(text)
  local marked = text:gsub("%f[%d]%d%d%d%d%d%d+", DATE):gsub("%f[%d]%d%d[._-]%d%d[._-][12][09]%d%d%f[%D]", DATE)
    :gsub("%f[%d]19[7-9]%d%f[%D]", DATE):gsub("%f[%d]20%d%d%f[%D]", DATE)
  repeat
    local before = marked
    -- Five digits are more likely a WMO number.
    marked = marked:gsub(DATE .. "[%pT ]%d%d%d?%d?%f[%D]", DATE):gsub(DATE .. "[%pT ]" .. DATE, DATE)
  until marked == before
  return marked
end

---@param marked string
---@return string
local function without_dates(marked)
  return marked:gsub("[%p ]*" .. DATE .. "Z?[%p ]*", "_"):match("^[%p ]*(.-)[%p ]*$")
end

---@param folder string
---@return string
local function station_folders(folder)
  local kept, in_calendar = {}, false
  for name in (native.real_path(folder) or folder):gmatch("[^/]+") do
    local marked = with_dates_marked(name)
    local rest, dated = without_dates(marked), marked:find(DATE, 1, true) ~= nil
    local is_calendar = dated and rest:find("^[Yy]?$")
      or (dated or in_calendar) and dates.month(rest:match("%a+$") or "")
      or in_calendar and rest:find("^[MDHmdh]?%d%d?%d?$")
    if not (is_calendar or PLAIN_FOLDERS[rest:lower()]) then kept[#kept + 1] = "/" .. rest end
    in_calendar = dated or is_calendar and true or false
  end
  return table.concat(kept)
end

---@param path string
---@param header nephos.CeiloHeader
---@return nephos.Origin
function naming.origin(path, header)
  local folder, name = files.split(path)
  local marked = with_dates_marked((name:gsub("%.[gG][zZ]$", ""):gsub("%.%a%w?%w?%w?$", "")))
  local unit = header.unit and header.unit ~= "0" and "-" .. header.unit or ""
  return {folders = station_folders(folder), series = without_dates(marked:match("^(.*)" .. DATE) or ""),
    dated = marked:find(DATE, 1, true) ~= nil, stem = without_dates(marked),
    instrument = (header.instrument or header.format) .. unit}
end

---@param origin nephos.Origin
---@return integer
function naming.deepest(origin)
  return select(2, origin.folders:gsub("/", ""))
end

---@param origin nephos.Origin
---@param depth? integer how many folders to name; 1
---@param by_stem? boolean to tell apart the files of one series
---@return string station such as "kumpula-A-CL31"
function naming.station(origin, depth, by_stem)
  local parts = {}
  for name in origin.folders:gmatch("[^/]+") do parts[#parts + 1] = name end
  parts = table.move(parts, math.max(#parts - (depth or 1) + 1, 1), #parts, 1, {})
  local series = by_stem and origin.stem or origin.series
  parts[#parts + 1] = series ~= "" and series or nil
  parts[#parts + 1] = origin.instrument
  return (encoding.to_utf8(table.concat(parts, "-")):gsub("%c", " "))
end

return naming
