-- The tables of numbers behind a page's figures. A figure is drawn from the rows that it hands in here.
local sheets = {}

---@class nephos.report.Sheets
---@field list nephos.report.Sheet[]
---@field package by_name table<string, nephos.report.Sheet>
local Sheets = {}
Sheets.__index = Sheets

---@return nephos.report.Sheets
function sheets.new()
  return setmetatable({list = {}, by_name = {}}, Sheets)
end

---Adds rows to the sheet of that name, which is begun if there is none.
---@param name string
---@param about string
---@param columns string[]
---@param rows table[]
---@return table[] rows
function Sheets:add(name, about, columns, rows)
  if not self.by_name[name] then
    self.by_name[name] = {name = name, about = about, columns = columns, rows = {}}
    table.insert(self.list, self.by_name[name])
  end
  local own = self.by_name[name].rows
  table.move(rows, 1, #rows, #own + 1, own)
  return rows
end

---Like `add`, for a sheet that all the groups of a kind share, with the group in its first column.
---@param group nephos.report.Group
---@param name string
---@param about string
---@param columns string[]
---@param rows table[]
---@return table[] rows
function Sheets:add_for(group, name, about, columns, rows)
  for _, row in ipairs(rows) do row[group.kind] = group.class end
  return self:add(group.kind .. "_" .. name, ("each %s: %s"):format(group.kind, about),
    {group.kind, table.unpack(columns)}, rows)
end

return sheets
