-- How a tensor prints: aligned columns, with the middle of a large one left out.
local native = require "nephos.native"

local MOST_SHOWN, EDGE = 400, 3

---@return any values nested tables in which `false` stands for what is left out
local function shown_values(x, edge)
  local size = x:rank() > 0 and x:size(1)
  if not size then return {value = x:item()} end
  local entries = {}
  local function show(from, to)
    for i = from, to do entries[#entries + 1] = shown_values(x[i], edge) end
  end
  if size <= 2 * edge then
    show(1, size)
  else
    show(1, edge)
    entries[#entries + 1] = false
    show(size - edge + 1, size)
  end
  return entries
end

local function each_cell(entries, visit)
  if entries.value ~= nil then return visit(entries) end
  for _, entry in ipairs(entries) do
    if entry then each_cell(entry, visit) end
  end
end

---One format for all cells, so that their points line up.
local function float_format(entries)
  local largest, smallest, whole = 0, math.huge, true
  each_cell(entries, function(cell)
    local size = math.abs(cell.value)
    if size > 0 and size < math.huge then
      largest, smallest, whole = math.max(largest, size), math.min(smallest, size), whole and size % 1 == 0
    end
  end)
  if whole and largest < 1e15 then return "%.0f" end
  return (largest >= 1e7 or smallest < 1e-4) and "%.4e" or "%.4f"
end

local function layout(entries, width, depth, rank)
  if entries.text then return (" "):rep(width - #entries.text) .. entries.text end
  local parts = {}
  for i, entry in ipairs(entries) do parts[i] = entry and layout(entry, width, depth + 1, rank) or "..." end
  local separator = depth == rank and ", " or "," .. ("\n"):rep(math.min(rank - depth, 2)) .. (" "):rep(depth)
  return "{" .. table.concat(parts, separator) .. "}"
end

function native.tensor_metatable.__tostring(x)
  if native.is_released(x) then return "released tensor" end
  local _ <close> = native.scope()
  local heading = ("%s %s%s%s"):format(x:dtype(), x:rank() == 0 and "scalar" or table.concat(x:shape(), "x"),
    x:device() == "cpu" and "" or " on " .. x:device(), native.node(x) and ", tracked" or "")
  if x:size() == 0 then return heading .. "\n{}" end
  local entries = shown_values(x:detach(), x:size() <= MOST_SHOWN and MOST_SHOWN or x:rank() <= 4 and EDGE or 1)
  local format, width = x:is_float() and float_format(entries), 0
  each_cell(entries, function(cell)
    cell.text = cell.value ~= cell.value and "nan" or format and format:format(cell.value) or tostring(cell.value)
    width = math.max(width, #cell.text)
  end)
  return heading .. (x:rank() == 0 and " " or "\n") .. layout(entries, width, 1, x:rank())
end
