local native = require "nephos.native"

local ROWS_AT_ONCE = 512

---For each row, the most similar rows by cosine among those of other groups. Time grows with the square of the rows.
---@param features nephos.Tensor rows x features
---@param groups nephos.Tensor an integer for each row
---@param count integer
---@return integer[][] neighbours best first; fewer than `count` where the other groups have too few rows
return function(features, groups, count)
  local _ <close> = native.scope()
  local units, rows, neighbours = features:detach():normalize(), features:size(1), {}
  groups = groups:to("float32"):to(features:device())
  for first = 1, rows, ROWS_AT_ONCE do
    local _ <close> = native.scope()
    local last = math.min(first + ROWS_AT_ONCE - 1, rows)
    local related = groups:slice(1, first, last):unsqueeze(2):eq(groups)
    local similarities = units:slice(1, first, last):matmul(units:transpose()):masked_fill(related, -math.huge)
    local best, positions = similarities:topk(math.min(count, rows))
    local usable = best:isfinite():sum(2):totable()
    for i, row in ipairs(positions:totable()) do neighbours[first + i - 1] = {table.unpack(row, 1, usable[i])} end
  end
  return neighbours
end
