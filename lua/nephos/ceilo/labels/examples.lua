-- Classifies slices by their likeness to a few whose class is known.
local native = require "nephos.native"
local tensor = require "nephos.tensor"

local examples = {}

-- A slice that is less like every example gets no class, so that two named kinds do not share all weather between them.
examples.LEAST_LIKENESS = 0.3

-- How fast an example's vote fades as the cosine falls.
local SHARPNESS = 10

local PAIRS_AT_ONCE = 1 << 20

---@param known nephos.Tensor the examples' embeddings
---@param classes integer[] one for each example, from 1
---@param embeddings nephos.Tensor
---@return nephos.Tensor classes int64, with 0 for a slice that is like no example
function examples.classify(known, classes, embeddings)
  local scope <close> = native.scope()
  local members = tensor.tensor(classes, {dtype = "int64"}):one_hot(math.max(table.unpack(classes))):to("float32")
  -- A class gains nothing by having more examples.
  local weights = members / members:sum(1):maximum(1)
  local result, across = tensor.zeros({#embeddings}, {dtype = "int64"}), known:transpose(1, 2):contiguous()
  local step = math.max(PAIRS_AT_ONCE // #classes, 1)
  for first = 1, #embeddings, step do
    local _ <close> = native.scope()
    local last = math.min(first + step - 1, #embeddings)
    local likeness = embeddings:slice(1, first, last):matmul(across)
    local votes = (likeness * SHARPNESS):exp():matmul(weights)
    result:slice(1, first, last):set(votes:argmax(2):masked_fill(likeness:max(2):lt(examples.LEAST_LIKENESS), 0))
  end
  scope:keep(result)
  return result
end

return examples
