local tensor = require "nephos.tensor"

local INT64 = {dtype = "int64"}

---@param places nephos.Tensor|integer[] whole numbers from 1
---@param count integer the highest that there may be
---@return nephos.Tensor counts int64: how often each occurs
return function(places, count)
  return tensor.zeros({count}, INT64):scatter_add(1, places, tensor.ones({#places}, INT64))
end
