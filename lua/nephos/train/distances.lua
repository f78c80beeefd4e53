-- `distances.rows(a):matmul(distances.columns(b))` is the squared distance from each row of `a` to each of `b`, so a
-- side that stays is prepared once. Rounding can leave one a little under 0; it is least for rows centred on 0.
local tensor = require "nephos.tensor"

local distances = {}

local function squares_and_ones(points)
  local squares = (points * points):sum(2, {keep = true})
  return squares, tensor.ones(squares:shape(), {dtype = squares:dtype(), device = squares:device()})
end

---@param points nephos.Tensor
---@return nephos.Tensor
function distances.rows(points)
  local squares, ones = squares_and_ones(points)
  return tensor.cat({points, squares, ones}, 2)
end

---@param points nephos.Tensor
---@return nephos.Tensor
function distances.columns(points)
  local squares, ones = squares_and_ones(points)
  return tensor.cat({-2 * points, ones, squares}, 2):transpose():contiguous()
end

return distances
