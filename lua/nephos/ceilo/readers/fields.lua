-- Small facts that netCDF files may lack.
local fields = {}

fields.UNIX_SECONDS = "seconds since 1970-01-01"
fields.BETA_UNITS = "m-1 sr-1"

---@param file nephos.NetcdfFile
---@param name string
---@return string? text of a global attribute; nil if it is absent or blank
function fields.text(file, name)
  local value = file.attributes[name]
  if type(value) == "number" then return ("%.10g"):format(value) end
  return type(value) == "string" and value:match("^%s*(.*%S)") or nil
end

---@param file nephos.NetcdfFile
---@param name string
---@param largest? number a greater magnitude counts as missing
---@return number? value of a variable: the median, if it has several
function fields.number(file, name, largest)
  local values = file:has(name) and file:read(name):flatten()
  values = values and values:masked_select(values:abs():le(largest or 1e30))
  return values and #values > 0 and values:median():item() or nil
end

return fields
