-- trend_rates.lua COUNT: the statistics' false alarms and finds, each over that many made-up networks.
local networks = require "spec.support.networks"

local CASES = {
  {"independent months", {persistence = 0}},
  {"persistence 0.3", {persistence = 0.3}},
  {"persistence 0.6", {persistence = 0.6}},
  {"0.3, with swaps, outages, late stations", {persistence = 0.3, changes = true}},
  {"0.3, rare classes", {persistence = 0.3, skewed = true}},
  {"0.15, with a slope and a season", {persistence = 0.15, slope = 0.5, season = 1.5}},
}

print("Networks in which any interval misses, or any class is seasonal; classes with a trend, or a season")
for _, months in ipairs{36, 60} do
  for _, entry in ipairs(CASES) do
    local title, case = table.unpack(entry)
    case.months, case.stations, case.classes = months, 3, 32
    local rates = networks.rates(case, math.tointeger(arg[1]))
    print(("  %d months, %-42s%6.1f%%%6.1f%%%6.1f%%%6.1f%%"):format(months, title, 100 * rates.any_miss,
      100 * rates.any_season, 100 * rates.trends, 100 * rates.seasons))
  end
end
