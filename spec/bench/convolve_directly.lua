-- Keeps a ResNet's 3 x 3 layers from Winograd's method, which needs a padding of 1, by padding more and trimming.
local nephos = require "nephos"

local function forward(conv, x)
  return nephos.nn.conv2d(x, conv.weight, {padding = 2}):slice(2, 2, -2):slice(3, 2, -2):contiguous()
end

return function(resnet)
  for _, block in ipairs(resnet.blocks) do
    for _, layer in ipairs{block.first, block.second} do
      if layer.conv.stride == 1 then layer.conv.forward = forward end
    end
  end
end
