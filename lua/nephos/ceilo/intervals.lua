-- Putting profiles' times in order, within a file and across files.
local tensor = require "nephos.tensor"

local intervals = {}

---@param values nephos.Tensor one or more
---@return nephos.Tensor distinct ascending, with the first of any repeats
---@return nephos.Tensor positions where they were
function intervals.distinct(values)
  local sorted, order = values:sort()
  local fresh = tensor.cat{tensor.tensor{true}, sorted:diff():gt(0)}
  return sorted:masked_select(fresh), order:masked_select(fresh)
end

---@param start nephos.Tensor
---@param stop nephos.Tensor ascending
---@return nephos.Tensor start moved, where need be, to the stop before it
function intervals.without_overlap(start, stop)
  return start:maximum(tensor.cat{start:slice(1, 1, 1), stop:slice(1, 1, #stop - 1)})
end

return intervals
