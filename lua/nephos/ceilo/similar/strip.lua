-- A station's images between any two times.
local grid = require "nephos.ceilo.grid"
local native = require "nephos.native"
local slice_search = require "nephos.ceilo.search.slice_search"
local tensor = require "nephos.tensor"

---@param catalogue nephos.Catalogue
---@param part "picture"|"screened"
---@param station string
---@param start integer Unix seconds, on a whole minute
---@param stop integer exclusive
---@return nephos.Tensor codes rows x minutes, with 0 on days that the station lacks
return function(catalogue, part, station, start, stop)
  local scope <close> = native.scope()
  local rows = part == "picture" and grid.PICTURE_ROWS or grid.SCREENED_ROWS
  local codes = tensor.zeros({rows, (stop - start) // 60}, {dtype = "uint8"})
  local first, last = slice_search.days_between(catalogue, station, start, stop)
  local days = first <= last and catalogue:block(tensor.range(first, last, {dtype = "int64"}), {part}) or {days = {}}
  for i, facts in ipairs(days.days) do
    local from, to = math.max(start, facts.midnight), math.min(stop, facts.midnight + grid.DAY_SECONDS)
    codes:slice(2, (from - start) // 60 + 1, (to - start) // 60)
      :set(days[part][i]:slice(2, (from - facts.midnight) // 60 + 1, (to - facts.midnight) // 60))
  end
  return scope:keep(codes)
end
