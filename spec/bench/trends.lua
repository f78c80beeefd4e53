-- trends.lua FOLDER: what the timeline and its analyses make of generated days. Work found in FOLDER is reused.
local catalogue = require "nephos.ceilo.catalogue"
local files = require "nephos.files"
local nephos = require "nephos"
local occurrence = require "nephos.ceilo.occurrence"
local planted = require "spec.support.planted"
local timeline = require "nephos.ceilo.timeline"
local truth = require "spec.support.truth"

local folder = arg[1]
local CASES = {
  {"nothing", {season = "none"}},
  {"swap", {season = "none", swap = 2, outages = true}},
  {"drift", {season = "none", drift = 0.1}},
  {"planted", {season = "fog", trend = "rain", slope = 4}},
  {"planted-drift-swap", {season = "fog", trend = "rain", slope = 4, drift = -0.1, swap = 2}},
}

local slices = {training = planted.slices(folder .. "/training", {sites = 4, days = 50, seed = 1})}
for _, case in ipairs(CASES) do
  local name, options = table.unpack(case)
  options.sites, options.days, options.years, options.seed = 4, 120, 5, 2
  slices[name] = planted.slices(folder .. "/" .. name, options)
end
if arg[2] then return end
local model = folder .. "/model"
if not files.kind(model) then assert(nephos.ceilo.train(slices.training, {output = model, quiet = true})) end
local training, training_days = catalogue.open(model), folder .. "/training/days"
local found = {}
for _, case in ipairs(CASES) do
  found[case[1]] = planted.assigned(model, slices[case[1]], ("%s/%s/model"):format(folder, case[1]))
end

local function length(own) return (own.last - own.first + 1):to("float32") end
local RULES = {
  {"shortest slice", function() end},
  {"most probable slice", function(own) return -own.probability end},
  {"least strange slice", function(own) return own.strangeness end},
  {"longest slice", function(own) return -length(own) end},
}
local VOTES = {
  {"votes", function(own) return own.probability * 0.01 + 1 end},
  {"votes by 1 / length", function(own) return 1 / length(own) end},
}

local function accuracy_of_rule(ranks_of)
  local names, right, all = planted.names(training, training_days, ranks_of(training.slices)), 0, 0
  planted.each_minute(timeline.of(found.planted, nil, ranks_of(found.planted.slices)), folder .. "/planted/days",
    function(cluster, kind) right, all = right + (names.of_cluster[cluster] == kind and 1 or 0), all + 1 end)
  return right / all
end

local function accuracy_of_votes(weights_of, names)
  local own, days, right, all = found.planted.slices, found.planted.days, 0, 0
  local weights, clusters = weights_of(own), timeline.clusters_of(own)
  for day, midnight in ipairs(days.midnight:totable()) do
    local _ <close> = nephos.scope()
    local rows, minute = own.day:eq(day):nonzero(), nephos.range(1, 1440):unsqueeze(2)
    local covers = (minute:ge(own.first[rows]) & minute:le(own.last[rows])) * weights[rows]
    local winners = covers:matmul((clusters[rows] + 2):one_hot(training.settings.clusters + 2)):argmax(2):totable()
    local station = found.planted.stations[days.station[day]:item()].name
    for i, kind in ipairs(truth.minutes(folder .. "/planted/days", station, midnight)) do
      if kind > 0 then right, all = right + (names.of_cluster[winners[i] - 2] == truth.KINDS[kind] and 1 or 0), all + 1 end
    end
  end
  return right / all
end

local names = planted.names(training, training_days)
print("Minutes whose name is the true weather")
for _, rule in ipairs(RULES) do print(("  %-24s%.1f%%"):format(rule[1], 100 * accuracy_of_rule(rule[2]))) end
for _, rule in ipairs(VOTES) do print(("  %-24s%.1f%%"):format(rule[1], 100 * accuracy_of_votes(rule[2], names))) end

print("What is found; slopes are in points a year")
local by_cluster = {}
for _, case in ipairs(CASES) do
  local own = found[case[1]]
  local line = timeline.of(own, names)
  for _, by in ipairs{"name", "cluster"} do
    local seen, trends = occurrence.of(line, own, by), {}
    for i, trend in ipairs(seen.trends) do
      trends[#trends + 1] = trend.found and ("%s %+.1f (%+.1f to %+.1f)")
        :format(seen.classes[i], 100 * trend.slope, 100 * trend.low, 100 * trend.high) or nil
    end
    print(("  %s, by %s: drift %+.1f%% (%+.1f to %+.1f); seasons: %s; trends: %s"):format(case[1], by,
      100 * seen.drift.rate, 100 * seen.drift.low, 100 * seen.drift.high,
      table.concat(planted.flagged(seen, "seasons", "seasonal"), ", "), table.concat(trends, ", ")))
    by_cluster[case[1]] = seen
  end
end

-- These two cases have the very same weather, so their slopes differ by the drift's effect alone.
local caused, allowed = {}, {}
for i, trend in ipairs(by_cluster.drift.trends) do
  local without = by_cluster.nothing.trends[i].slope
  if trend.slope and without then
    caused[#caused + 1], allowed[#allowed + 1] = 100 * (trend.slope - without), 100 * (trend.from_drift or 0)
  end
end
caused, allowed = nephos.tensor(caused), nephos.tensor(allowed)
print(("The drift's effect on clusters' slopes: RMS %.3f and at most %.3f; less what was allowed for, %.3f and %.3f")
  :format((caused ^ 2):mean():sqrt():item(), caused:abs():max():item(),
    ((caused - allowed) ^ 2):mean():sqrt():item(), (caused - allowed):abs():max():item()))
