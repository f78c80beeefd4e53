local ConvChain = require "nephos.nn.conv_chain"
local native = require "nephos.native"
local nn = require "nephos.nn"

---MobileNetV2 (Sandler et al., 2018) up to the end of its 160-channel stage.
---@class nephos.MobileNetV2: nephos.Module
---@overload fun(images: nephos.Tensor): nephos.Tensor
local MobileNetV2 = nn.Module:extend("MobileNetV2")

-- Filters, blocks, and the stride of the first block.
local STAGES = {{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}}
local EXPANSION = 6

---Widens, filters each channel alone, and narrows again.
local function block(widening, hidden, filters, stride, residual)
  return ConvChain({widening, nn.ConvNorm(hidden, hidden, 3, {stride = stride, groups = hidden, activation = "relu6"}),
    nn.ConvNorm(hidden, filters, 1, {activation = "none"})}, {residual = residual})
end

function MobileNetV2:init()
  -- The first block has no widening layer of its own, so the stem takes that place.
  self.stages, self.features = {{block(nn.ConvNorm(3, 32, 3, {stride = 2, activation = "relu6"}), 32, 16, 1)}}, 16
  for _, stage in ipairs(STAGES) do
    local blocks, filters, depth, stride = {}, table.unpack(stage)
    for i = 1, depth do
      local hidden = EXPANSION * self.features
      local widening = nn.ConvNorm(self.features, hidden, 1, {activation = "relu6"})
      blocks[i], self.features = block(widening, hidden, filters, i == 1 and stride or 1, i > 1), filters
    end
    table.insert(self.stages, blocks)
  end
end

---@param images nephos.Tensor batch x height x width x 3
---@return nephos.Tensor map 160 channels, at a stride of 32
function MobileNetV2:feature_map(images)
  local scope <close> = native.scope()
  local x = images
  for _, blocks in ipairs(self.stages) do
    for _, chain in ipairs(blocks) do x = chain(x) end
  end
  return scope:keep(x)
end

MobileNetV2.forward = MobileNetV2.feature_map

return MobileNetV2
