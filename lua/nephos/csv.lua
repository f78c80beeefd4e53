local files = require "nephos.files"

local csv = {}

---@param value string|number
---@return string
function csv.cell(value)
  if type(value) == "number" then return math.type(value) == "integer" and tostring(value) or ("%.6g"):format(value) end
  -- A spreadsheet would run such text as a formula.
  if value:find("^%s*[=+%-@]") or value:find("^[\t\r]") then value = "'" .. value end
  return value:find('[",;\t\r\n]') and '"' .. value:gsub('"', '""') .. '"' or value
end

---@param values (string|number)[]
---@return string line with its end
function csv.line(values)
  local cells = {}
  for i, value in ipairs(values) do cells[i] = csv.cell(value) end
  return table.concat(cells, ",") .. "\n"
end

---Writes a whole file, which appears only when it is complete. Raises outside failures.
---@param path string
---@param columns string[]
---@param produce fun(add_row: fun(values: (string|number)[]))
function csv.write(path, columns, produce)
  files.write(path, function(put)
    put(csv.line(columns))
    produce(function(values) put(csv.line(values)) end)
  end)
end

return csv
