-- TASK BATCH SIDE
local nephos = require "nephos"

local training, batch, side = arg[1] == "train", tonumber(arg[2]), tonumber(arg[3])
local model = assert(nephos.models.backbone("mobilenetv2"))
local optimizer = nephos.optim.Adam(model:parameters(), {learning_rate = 1e-4})
local images, seconds = nephos.rand{batch, side, side, 3}, {}
if not training then model:eval() end

local function step()
  local _ <close> = nephos.scope()
  if not training then return nephos.no_grad(function() model(images) end) end
  ((model(images) - 1) ^ 2):mean():backward()
  optimizer:step()
  optimizer:zero_grad()
end

for _ = 1, training and 2 or 20 do step() end
for i = 1, training and 5 or 200 // batch do
  local began = nephos.clock()
  step()
  seconds[i] = nephos.clock() - began
end
print(require("cjson").encode{seconds = seconds, peak = nephos.memory().process_peak})
