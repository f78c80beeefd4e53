-- PICTURES.h5 IMAGES.h5: how far an untrained ResNet-34's features and gradients lie from float64's, on windows of
-- days, which it writes for the peer.
local convolve_directly = require "convolve_directly"
local nephos = require "nephos"
local timing = require "timing"

local SLICES, SIDE = 8, 128

local boxes = {}
for i = 1, 2 * SLICES do boxes[i] = {(i - 1) % SLICES + 1, 300 + 5 * i, 600 + 5 * i, 0, 167} end
local images = nephos.image.crop(assert(nephos.hdf5.read(arg[1])).pictures, boxes, SIDE, SIDE) / 255
assert(nephos.hdf5.write(arg[2], {images = images}))

local function run(dtype, directly)
  nephos.random.seed(1)
  local model = nephos.models.ContrastiveClustering(nephos.models.resnet34(), {clusters = 32}):train{views = 2}
  if directly then convolve_directly(model.encoder) end
  local output, gradients = model(images:to(dtype)), {}
  local loss = nephos.loss.instance(output.projections:split(2)) + nephos.loss.cluster(output.probabilities:split(2))
  loss:backward()
  for i, parameter in ipairs(model.encoder:parameters()) do gradients[i] = parameter:grad():flatten() end
  return {features = output.features:detach():to("float64"), gradients = nephos.cat(gradients):to("float64")}
end

local exact, rows = run("float64"), {}
for _, dtype in ipairs{"float32", "bfloat16"} do
  for _, method in ipairs{"direct", "Winograd"} do
    local _ <close> = nephos.scope()
    local row = {title = dtype .. ", " .. method}
    for name, found in pairs(run(dtype, method == "direct")) do
      row[name] = ((found - exact[name]):norm() / exact[name]:norm()):item()
    end
    rows[#rows + 1] = row
  end
end
timing.report(rows)
