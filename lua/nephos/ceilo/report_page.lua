-- The report: each cluster's most typical slices on time and height axes, in one page that stands alone.
local check = require "nephos.check"
local grid = require "nephos.ceilo.grid"
local html = require "nephos.html"
local native = require "nephos.native"
local tensor = require "nephos.tensor"

local PICTURE_WIDTH = 240

local STYLE = [[
.slices { display: grid; grid-template-columns: repeat(auto-fill, minmax(172px, 1fr)); gap: 6px 14px; margin-top: 8px; }
figure { margin: 0; font-size: 11px; color: #3c4654; }
figcaption { margin-left: 22px; line-height: 1.25; }
.plot { position: relative; margin: 8px 6px 20px 22px; border: 1px solid #6c7683; }
.plot img { display: block; width: 100%; height: 150px; }
.plot span { position: absolute; white-space: nowrap; line-height: 1; }
.x { top: 100%; transform: translateX(-50%); padding-top: 6px;
  background: linear-gradient(#333, #333) top/1px 4px no-repeat; }
.y { right: 100%; transform: translateY(50%); padding-right: 6px;
  background: linear-gradient(#333, #333) right/4px 1px no-repeat; }
.scale { max-width: 420px; } .scale .plot img { height: 12px; }
.overview td:not(:last-child), .overview th:not(:last-child) { text-align: right; white-space: nowrap; }
section { border-top: 1px solid #dde2e8; margin-top: 14px; } section h2 { margin-top: 12px; }
]]

local function tick(axis, share, label)
  return html.fill('<span class="${axis}" style="${side}:${percent}%">${label}</span>',
    {axis = axis, side = axis == "x" and "left" or "bottom", percent = ("%.2f"):format(100 * share), label = label})
end

local function clock(minute)
  return ("%02d:%02d"):format(minute // 60, minute % 60)
end

---@param slice nephos.Slice
local function axes(slice)
  local ticks, from, length = {}, slice.first - 1, slice.last - slice.first + 1
  local step = 480
  for _, finer in ipairs{360, 240, 180, 120, 60, 30, 20, 10, 5, 2, 1} do
    step = length / finer <= 3.4 and finer or step
  end
  for minute = -(-from // step) * step, slice.last, step do
    ticks[#ticks + 1] = tick("x", (minute - from) / length, clock(minute))
  end
  for km = 0, 10, 2 do ticks[#ticks + 1] = tick("y", km * 1000 / (grid.PICTURE_ROWS * grid.PICTURE_ROW_METRES), km) end
  return ticks
end

local function figure(typical, palette)
  local _ <close> = native.scope()
  local slice, codes = typical.slice, typical.codes
  -- Picking columns, where averaging would blend them, keeps every colour true to the scale.
  if codes:size(2) > PICTURE_WIDTH then
    codes = codes:gather(2, tensor.linspace(1, codes:size(2), PICTURE_WIDTH):round():to("int64"))
  end
  local when = ("%s, %s-%s"):format(grid.iso_date(slice.start), clock(slice.first - 1), clock(slice.last))
  return html.fill([[<figure>
<div class="plot"><img alt="Backscatter at ${station}, ${when}" src="${source}">${axes}</div>
<figcaption>${station}<br>${when}<br>probability ${probability}</figcaption></figure>
]], {station = slice.day.station, when = when, source = html.picture(grid.coloured(codes, palette)), axes = axes(slice),
    probability = ("%.2f"):format(typical.probability)})
end

local function colour_scale(limits, palette)
  local ticks, low, high = {}, math.log(limits[1], 10), math.log(limits[2], 10)
  for power = math.ceil(low - 1e-9), math.floor(high + 1e-9) do
    ticks[#ticks + 1] = tick("x", (power - low) / (high - low), "1e" .. power)
  end
  if #ticks < 2 then ticks = {tick("x", 0, ("%g"):format(limits[1])), tick("x", 1, ("%g"):format(limits[2]))} end
  return html.fill([[<figure class="scale"><div class="plot"><img alt="Colour scale" src="${source}">${ticks}</div>
<figcaption>Attenuated backscatter in m<sup>-1</sup> sr<sup>-1</sup>. Grey is no measurement.</figcaption></figure>]],
    {source = html.picture(palette:slice(1, 2):unsqueeze(1)), ticks = ticks})
end

local function median(values)
  return tensor.tensor(values):median():item()
end

---@param cluster nephos.ClusterCensus
---@return string
local function weather_of(cluster)
  local cloudy, wet = 100 * cluster.cloudy / cluster.slices, 100 * cluster.wet / cluster.slices
  local base = cloudy >= 10 and (", with its base near %.1f km"):format(median(cluster.bases) / 1000) or ""
  return ("Cloud in %.0f%% of profiles%s; precipitation in %.0f%%."):format(cloudy, base, wet)
end

---@param cluster nephos.ClusterCensus
---@param total integer
local function facts_of(cluster, total)
  return {number = cluster.number, slices = cluster.slices, share = ("%.1f"):format(100 * cluster.slices / total),
    stations = #check.sorted_keys(cluster.stations), hours = ("%.1f"):format(median(cluster.minutes) / 60),
    weather = weather_of(cluster)}
end

---@param data nephos.Store
local function archive_facts(data)
  local first, last = math.maxinteger, math.mininteger
  for _, day in ipairs(data.days) do first, last = math.min(first, day.midnight), math.max(last, day.midnight) end
  local summary = data.summary
  local duplicates = summary.likely_duplicates
    and (" Likely duplicates, which share a position: %s."):format(table.concat(summary.likely_duplicates, "; "))
  return html.fill([[<p>Slices: ${slices}. Days: ${days}, from ${first} to ${last}. Stations: ${stations}.
Days left out for having under 30 minutes of data: ${short}. Files skipped: ${skipped} of ${files}.
Profiles dropped: ${dropped}.${duplicates}</p>]],
    {slices = summary.slices, days = summary.days, stations = summary.stations, first = grid.iso_date(first),
      last = grid.iso_date(last), short = summary.short_days, skipped = summary.skipped_files, files = summary.files,
      dropped = summary.dropped_profiles, duplicates = duplicates or ""})
end

---@param counted nephos.Census
---@param data nephos.Store
---@param model nephos.Trained
---@return string page
return function(counted, data, model)
  local settings, palette = model.settings, grid.palette(model.settings.colours)
  local rows, sections, empty = {}, {}, {}
  for _, cluster in ipairs(counted.clusters) do
    if cluster.slices == 0 then
      empty[#empty + 1] = cluster.number
    else
      local facts = facts_of(cluster, counted.slices)
      facts.figures = {}
      for i, typical in ipairs(cluster.typical) do facts.figures[i] = figure(typical, palette) end
      rows[#rows + 1] = html.fill([[<tr><td><a href="#cluster-${number}">${number}</a>
<td>${slices}<td>${share}%<td>${stations}<td>${hours} h<td>${weather}]], facts)
      sections[#sections + 1] = html.fill([[<section id="cluster-${number}"><h2>Cluster ${number}</h2>
<p>${weather}
<span class="note">Slices: ${slices} (${share}%). Stations: ${stations}. Median length: ${hours} h.</span></p>
<div class="slices">${figures}</div></section>
]], facts)
    end
  end
  return html.page("Ceilometer clusters", STYLE, html.fill([[<h1>Ceilometer clusters</h1>
${archive}
<p>Preset: ${preset}. Clusters: ${clusters}. Epochs: ${epochs}. Steps: ${steps} of ${planned}.
Seed: ${seed}.${empty}</p>
<p class="note">Each picture is one of the slices that the model gives most surely to its cluster, with time in UTC
across and height in km above ground up. Cloud is backscatter over 6e-6 m<sup>-1</sup> sr<sup>-1</sup>, once noise is
screened. Precipitation is over 2.5e-6 nearly throughout 150-900 m, which dense haze can also reach.</p>
${scale}
<h2>Overview</h2>
<table class="overview"><tr><th>Cluster<th>Slices<th>Share<th>Stations<th>Median length
<th>What its profiles show${rows}</table>
${sections}]], {archive = archive_facts(data), preset = settings.preset, clusters = settings.clusters,
    seed = settings.seed, epochs = model.stored.epochs, steps = model.stored.steps,
    planned = model.stored.planned_steps,
    empty = #empty > 0 and " Clusters with no slice: " .. table.concat(empty, ", ") .. "." or "",
    scale = colour_scale(settings.limits, palette), rows = rows, sections = sections}))
end
