-- The page's look. A group's section is laid out and drawn only once it comes near the screen.
return [[
:root { --ink: #1c2430; --soft: #566170; --rule: #dde2e8; --mark: #4a7fb5; --accent: #c2510a; }
html { scroll-padding-top: 64px; }
h1 { margin-top: 26px; font-weight: 650; } h2 { font-size: 21px; margin-top: 38px; font-weight: 650; }
.lead { font-size: 17px; color: var(--soft); }
.remark { border-left: 3px solid var(--accent); padding: 1px 10px; margin: 8px 0; font-size: 14px; }
.prose { max-width: 56em; } .prose p { margin: 8px 0; font-size: 14px; }
a { text-decoration: none; } a:hover { text-decoration: underline; }
nav { position: sticky; top: 0; z-index: 2; display: flex; gap: 0 16px; align-items: center;
  justify-content: space-between; margin-top: 12px; background: #fff; font-size: 14px;
  border-bottom: 1px solid var(--rule); }
nav > span, nav button { flex: none; } nav .naming-bar { flex-wrap: nowrap; align-items: center; min-height: 32px; }
nav .note { font-size: 12px; line-height: 16px; }
nav a { display: inline-block; padding: 7px 16px 7px 0; }

.overview { width: 100%; margin-top: 10px; font-size: 14px; }
.overview th, .overview td { padding: 4px 14px 4px 0; border-bottom: 1px solid var(--rule); overflow-wrap: normal; }
.overview tbody th { overflow-wrap: anywhere; min-width: 5.4em; }
.overview thead th { vertical-align: bottom; }
.overview thead button { all: unset; cursor: pointer; color: var(--soft); font-size: 13px; font-weight: 600; }
.overview thead button:focus-visible { outline: auto; }
[aria-sort=ascending] button::after { content: " ▲"; } [aria-sort=descending] button::after { content: " ▼"; }
.overview .number { text-align: right; font-variant-numeric: tabular-nums; }
.overview td.number { white-space: nowrap; }
.overview .naming input { width: 12em; border-color: #c5ccd5; }
.meter { display: block; height: 3px; margin-left: auto; background: var(--mark); }
.found { font-weight: 700; } .unclear { color: var(--soft); }
.thumbnail { display: block; width: 104px; height: 48px; outline: 1px solid var(--rule); }

.group { border-top: 1px solid var(--rule); margin: 22px -12px 0 0; padding: 16px 12px 4px 0;
  content-visibility: auto; contain-intrinsic-size: auto 820px; }
.group header { display: flex; flex-wrap: wrap; gap: 4px 16px; align-items: baseline; }
.group header > a { margin-left: auto; font-size: 13px; }
h3 { margin: 0; font-size: 18px; } .description { font-size: 16px; }
figure { margin: 0; min-width: 0; break-inside: avoid; } section > figure { margin-top: 22px; }
h4, figcaption { margin: 0; font-size: 13px; font-weight: 600; }
h4 { grid-column: 1 / -1; } h4::first-letter { text-transform: uppercase; }
.gallery { display: flex; flex-wrap: wrap; gap: 10px 26px; margin-top: 12px; }
.strip { display: grid; grid-template-columns: repeat(auto-fill, minmax(140px, 1fr)); gap: 2px 10px;
  align-content: start; flex: 4 1 600px; }
.strip.random { flex: 3 1 447px; } .views { grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(250px, 1fr)); gap: 16px 26px;
  margin-top: 20px; }
.group .charts:not(:has(.wide)) { grid-template-columns: repeat(auto-fill, minmax(210px, 1fr)); }
.wide { grid-column: span 2; } .chart .note { font-size: 12px; margin: 0; }

.plot { position: relative; height: 120px; margin: 24px 12px 36px 36px; color: var(--soft); font-size: 11px; }
.plot img, .plot svg { display: block; width: 100%; height: 100%; }
.plot span { position: absolute; white-space: nowrap; line-height: 1; }
.x { top: 100%; transform: translateX(-50%); padding-top: 6px;
  background: linear-gradient(#8993a1, #8993a1) top/1px 3px no-repeat; }
.y { right: 100%; transform: translateY(50%); padding-right: 5px; }
.x-title { top: 100%; left: 50%; transform: translateX(-50%); padding-top: 21px; }
.y-title { bottom: 100%; left: -36px; padding-bottom: 10px; }
.slice .plot { height: 132px; margin: 16px 6px 20px 18px; outline: 1px solid #aab2bd; font-size: 10px; }
.slice img { image-rendering: pixelated; } .slice .y-title { left: -18px; padding-bottom: 6px; }
.slice figcaption { font-size: 10px; font-weight: 400; line-height: 1.3; color: var(--soft); margin-bottom: 3px; }
.slice b { display: block; font-weight: 600; }
.views figure + figure figcaption { margin-left: 18px; } .slice .naming input { border-color: var(--rule); }
.scale .plot { max-width: 400px; height: 10px; margin: 0 12px 40px 6px; outline: 1px solid #aab2bd; }
section > .scale { margin-top: 10px; }
.map .plot { height: auto; aspect-ratio: 1.25; max-width: 220px; margin: 8px 12px 22px 42px;
  outline: 1px solid var(--rule); }
.map svg { position: absolute; }
.distance { left: 4px; bottom: 4px; padding-bottom: 2px; border-bottom: 2px solid var(--soft); font-size: 10px; }

path { vector-effect: non-scaling-stroke; fill: none; stroke-linecap: round; }
.grid { stroke: var(--rule); shape-rendering: crispEdges; }
.bars { fill: var(--mark); } .any { fill: #cfdeee; } .gaps { fill: #eceff2; }
.line { stroke: var(--mark); stroke-width: 1.5; } .dots { stroke: var(--mark); stroke-width: 5; stroke-opacity: .8; }
.trend { stroke: var(--soft); stroke-width: 1.5; stroke-dasharray: 4 5; }
.trend.found { stroke: var(--accent); stroke-width: 2; stroke-dasharray: none; }
.spot { stroke: var(--mark); stroke-opacity: .7; } .absent { stroke: #aab2bd; }
.chart svg:has(.dots) { overflow: visible; }

.rows { display: grid; grid-template-columns: fit-content(35%) 1fr auto; gap: 2px 10px; align-items: center;
  margin-top: 8px; font-size: 11px; line-height: 14px; color: var(--soft); }
.rows > span { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.rows svg { width: 100%; height: 12px; } .rows .plot { height: 0; margin: 0 0 20px; }
.numbers table { margin: 6px 0; font-size: 14px; font-variant-numeric: tabular-nums; }
.numbers td, .numbers th { border-bottom: 1px solid var(--rule); overflow-wrap: normal; }
.numbers th { color: var(--soft); font-size: 13px; } .numbers tr > * + * { text-align: right; }
.quality { overflow-x: auto; }
.files { columns: 2 360px; padding: 0; list-style: none; } .files li { break-inside: avoid; }

@media (max-width: 860px) { .minor { display: none; } nav { position: static; display: block; } }
@media (max-width: 580px) {
  body { padding: 8px 12px; } .wide { grid-column: auto; } .thumbnail { width: 64px; }
  .overview tr { display: grid; grid-template-columns: 5.4em 64px 1fr 5.2em; gap: 0 6px; align-items: center;
    border-bottom: 1px solid var(--rule); }
  .rows .x:nth-child(even) { display: none; } .numbers td, .numbers th { padding-right: 8px; }
  .overview th, .overview td { border: 0; padding-right: 0; }
  .overview .name { order: 1; grid-column: 3 / -1; }
}
@media print {
  body { zoom: .62; max-width: none; print-color-adjust: exact; }
  nav, .group header > a, .naming:has(:placeholder-shown) { display: none; }
  .minor { display: table-cell; } .group, .overview tr { break-inside: avoid; } .group { content-visibility: visible; }
  h2 { break-after: avoid; }
}
]]
