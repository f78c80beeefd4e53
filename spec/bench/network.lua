-- resnet|mobilenet train|predict BATCH SIDE START.h5. The start holds the images, and the weights by PyTorch's names.
local nephos = require "nephos"
local timing = require "timing"
local timm = require "nephos.models.timm"

local name, training, batch, side = arg[1], arg[2] == "train", tonumber(arg[3]), tonumber(arg[4])
local images, weights = nephos.rand{batch, side, side, 3}, {}
local model, loss_of

if name == "resnet" then
  model = nephos.models.ContrastiveClustering(nephos.models.resnet34(), {clusters = 128}):train{views = 2}
  for key, values in pairs(timm.resnet_names(model.encoder)) do weights["encoder." .. key] = values end
  for _, head in ipairs{"instance_head", "cluster_head"} do
    for i, layer in ipairs(model[head]) do
      local prefix = ("%s.%d."):format(head, 2 * i - 2)
      weights[prefix .. "weight"], weights[prefix .. "bias"] = layer.weight, layer.bias
    end
  end
  function loss_of()
    local output = model(images:to(nephos.nn.fastest_dtype()))
    return nephos.loss.instance(output.projections:split(2)) + nephos.loss.cluster(output.probabilities:split(2))
  end
else
  model = assert(nephos.models.backbone("mobilenetv2"))
  for key, values in pairs(timm.mobilenet_names(model.network)) do weights["network." .. key] = values end
  function loss_of() return ((model(images) - 1) ^ 2):mean() end
end

local function predict()
  nephos.no_grad(function() model(images) end)
end

-- Without statistics that fit, a prediction would fade to nothing, and agree with any other.
for _ = 1, training and 0 or 30 do
  local _ <close> = nephos.scope()
  predict()
end
assert(nephos.hdf5.write(arg[5], {images = images, weights = weights}))

if training then
  local optimizer = nephos.optim.Adam(model:parameters(), {learning_rate = 3e-4})
  timing.report(timing.measure(function()
    local loss = loss_of()
    loss:backward()
    optimizer:step()
    optimizer:zero_grad()
    return loss:item()
  end, name == "resnet" and 3 or 7, 1))
else
  model:eval()
  local measured = timing.measure(predict, 200 // batch, 20)
  measured.result = nephos.no_grad(loss_of):item()
  timing.report(measured)
end
