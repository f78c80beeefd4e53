-- Monthly shares of made-up networks whose truth is known, to count the statistics' false alarms and finds.
local nephos = require "nephos"
local student = require "nephos.ceilo.trend.student"
local trend = require "nephos.ceilo.trend"

local networks = {}

local DOUBLE = {dtype = "float64"}

-- A series of unit variance for each column, correlated by `persistence` from month to month.
local function weather(stream, months, columns, persistence)
  local month = nephos.range(1, months + 12, DOUBLE)
  local lag = month:slice(1, 13):unsqueeze(2) - month
  local memory = (persistence ^ lag:relu()) * lag:ge(0) * math.sqrt(1 - persistence ^ 2)
  return memory:matmul(stream:randn({months + 12, columns}, DOUBLE))
end

-- `case` has stations, months, classes and persistence; and perhaps: `season` and `slope`, in standard deviations of
-- a station's month; `changes`, for late stations, outages and swaps that each shift the level; `skewed`, for rare
-- classes. Half of the variance is shared by all stations. Each station has its own level and strength of season.
function networks.make(stream, case)
  local columns, rows = {station = {}, instrument = {}, month = {}, minutes = {}}, {}
  local shared = weather(stream, case.months, case.classes, case.persistence)
  local years = (nephos.range(1, case.months, DOUBLE) - 0.5):unsqueeze(2) / 12
  local cycle = (years * (2 * math.pi) + stream:rand({case.classes}, DOUBLE) * (2 * math.pi)):cos()
  for station = 1, case.stations do
    local values = (shared + weather(stream, case.months, case.classes, case.persistence)) * math.sqrt(0.5)
      + cycle * ((case.season or 0) * stream:uniform(0.5, 1.5))
    values = (case.skewed and values:exp() or values) + years * (case.slope or 0)
    local first = case.changes and station % 2 == 0 and stream:integer(2, case.months // 2) or 1
    local swap, outage = case.changes and stream:integer(1, case.months) or math.huge, stream:integer(1, case.months)
    local kept, level = {}, stream:normal() * 3
    for month = first, case.months do
      if not (case.changes and station > 1 and month >= outage and month < outage + 5) then
        kept[#kept + 1] = month
        for name, value in pairs{station = station, instrument = 2 * station - (month < swap and 1 or 0),
          month = month, minutes = 30000 + 1000 * (month * station % 13)} do
          table.insert(columns[name], value)
        end
      end
    end
    rows[station] = (values + level + years:gt((swap - 1) / 12) * 3):gather(1, kept)
  end
  local cells = {}
  for name, values in pairs(columns) do
    cells[name] = nephos.tensor(values, name == "minutes" and DOUBLE or {dtype = "int64"})
  end
  cells.years = (cells.month:to("float64") - 0.5) / 12
  cells.phase = cells.years * (2 * math.pi)
  return cells, nephos.cat(rows)
end

-- Over `count` networks, at 5% for all classes together: the share in which any interval misses the true slope, or any
-- class is called seasonal; and the share of classes in which a trend, or a season, is found.
function networks.rates(case, count)
  local rates, chance = {any_miss = 0, any_season = 0, trends = 0, seasons = 0}, 0.05 / case.classes
  for seed = 1, count do
    local _ <close> = nephos.scope()
    local cells, values = networks.make(nephos.random.stream(seed), case)
    local slopes, p = trend.slopes(cells, values), trend.seasons(cells, values)
    local missed, found, seasonal = 0, 0, 0
    for class = 1, case.classes do
      local slope = slopes and slopes[class]
      local function excludes(value)
        return student.tails((slope.slope - value) / slope.error, slope.freedom) < chance
      end
      if slope and excludes(case.slope or 0) then missed = 1 end
      if slope and excludes(0) then found = found + 1 end
      if p[class] < chance then seasonal = seasonal + 1 end
    end
    for name, value in pairs{any_miss = missed, any_season = math.min(seasonal, 1), trends = found / case.classes,
      seasons = seasonal / case.classes} do
      rates[name] = rates[name] + value / count
    end
  end
  return rates
end

return networks
