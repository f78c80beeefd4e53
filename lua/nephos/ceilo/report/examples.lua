-- Which of a group's slices the page shows.
local native = require "nephos.native"

local examples = {}

local CANDIDATES = 500

---Probabilities saturate, so slices are ranked by the cosine between their embedding and their group's mean.
---@param embeddings nephos.Tensor of all slices
---@param members nephos.Tensor
---@return nephos.Tensor likeness of each member
function examples.likeness(embeddings, members)
  local scope <close> = native.scope()
  local own = embeddings[members]:to("float32")
  return scope:keep((own * own:mean(1):normalize()):sum(2))
end

---The best slices, never two of one station's day. While it can, it also avoids repeating a station, and a date, on
---which neighbours share their weather.
---@param catalogue nephos.Catalogue
---@param members nephos.Tensor
---@param scores nephos.Tensor one for each member
---@param count integer at most
---@return integer[] rows places among the catalogue's slices
function examples.best(catalogue, members, scores, count)
  local _ <close> = native.scope()
  local ranked = members[select(2, scores:topk(math.min(CANDIDATES, #members)))]
  local days = catalogue.slices.day[ranked]:to("int64")
  local facts = {day = days:totable(), station = catalogue.days.station[days]:totable(),
    date = catalogue.days.midnight[days]:totable()}
  local rows, used = {}, {day = {}, station = {}, date = {}}
  for _, distinct in ipairs{{"station", "date"}, {"station"}, {"date"}, {"day"}} do
    for rank = 1, #ranked do
      if #rows == count then return rows end
      local fresh = true
      for _, name in ipairs(distinct) do fresh = fresh and not used[name][facts[name][rank]] end
      if fresh then
        rows[#rows + 1] = ranked[rank]:item()
        for name, values in pairs(facts) do used[name][values[rank]] = true end
      end
    end
  end
  return rows
end

---@param members nephos.Tensor
---@param shown integer[] members that are not to be drawn
---@param count integer at most
---@param stream nephos.Stream
---@return integer[] rows each equally likely
function examples.random(members, shown, count, stream)
  local _ <close> = native.scope()
  local rows, taken = {}, {}
  for _, row in ipairs(shown) do taken[row] = true end
  while #rows < math.min(count, #members - #shown) do
    local row = members[stream:integer(1, #members)]:item()
    if not taken[row] then rows[#rows + 1], taken[row] = row, true end
  end
  return rows
end

return examples
