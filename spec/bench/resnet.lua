-- BATCH SIDE
local nephos = require "nephos"

local batch, side = tonumber(arg[1]), tonumber(arg[2])
local model = nephos.models.ContrastiveClustering(nephos.models.resnet34(), {clusters = 128}):train{views = 2}
local optimizer = nephos.optim.Adam(model:parameters(), {learning_rate = 3e-4})
local images, seconds = nephos.rand{batch, side, side, 3}, {}
for step = 0, 3 do
  local began = nephos.clock()
  do
    local _ <close> = nephos.scope()
    local output = model(images:to(nephos.nn.fastest_dtype()))
    local loss = nephos.loss.instance(output.projections:split(2)) + nephos.loss.cluster(output.probabilities:split(2))
    loss:backward()
    optimizer:step()
    optimizer:zero_grad()
  end
  if step > 0 then seconds[step] = nephos.clock() - began end
end
print(require("cjson").encode{seconds = seconds, peak = nephos.memory().process_peak})
