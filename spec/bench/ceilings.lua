-- Each kernel's rate of arithmetic or of memory traffic. The first of each kind stands for the machine's ceiling.
local nephos = require "nephos"
local timing = require "timing"

local nn, rows = nephos.nn, {}

local function rate(unit, title, amount, work)
  local seconds = math.min(table.unpack(timing.measure(function() work() end, 3, 1).seconds))
  rows[#rows + 1] = {unit = unit, title = title, rate = amount / seconds / 1e9}
end

local function convolution(title, side, channels, filters, stride)
  local x, weight = nephos.randn{16, side, side, channels}, nephos.randn{filters, 3, 3, channels}:requires_grad()
  x:requires_grad()
  rate("GFLOP/s", title, 3 * 2 * 16 * (side // stride) ^ 2 * weight:size(), function()
    local y = nn.conv2d(x, weight, {padding = 1, stride = stride})
    y:backward(y:detach())
  end)
end

local function contrastive(title, loss, shape, vectors)
  local a, b = nephos.rand(shape):requires_grad(), nephos.rand(shape):requires_grad()
  rate("GFLOP/s", title, 3 * 2 * vectors * 2 * a:size(), function() loss(a, b):backward() end)
end

local function mobilenet()
  local model, images = assert(nephos.models.backbone("mobilenetv2")):eval(), nephos.rand{4, 224, 224, 3}
  local pixels, products = 4 * 224 * 224, 0
  for _, blocks in ipairs(model.network.stages) do
    for _, block in ipairs(blocks) do
      for _, layer in ipairs(block) do
        pixels = pixels / layer.conv.stride ^ 2
        products = products + pixels * layer.conv.weight:size()
      end
    end
  end
  rate("GFLOP/s", "MobileNetV2's prediction", 2 * products, function()
    nephos.no_grad(function() model(images) end)
  end)
end

do
  local _ <close> = nephos.scope()
  local matrix, doubles = nephos.randn{1536, 1536}, nephos.randn({768, 768}, {dtype = "float64"})
  rate("GFLOP/s", "a large matrix product", 2 * 1536 ^ 3, function() matrix:matmul(matrix) end)
  rate("GFLOP/s", "one in float64, counted twice", 2 * 2 * 768 ^ 3, function() doubles:matmul(doubles) end)
  convolution("Winograd's convolution and gradients, counted as direct", 28, 128, 128, 1)
  convolution("a strided convolution and gradients", 28, 128, 256, 2)
  mobilenet()
  contrastive("the instance loss, 2,048 rows", nephos.loss.instance, {2048, 16}, 2 * 2048)
  contrastive("the cluster loss, 2,048 rows, counted without its symmetry", nephos.loss.cluster, {2048, 128}, 2 * 128)
end

local x = nephos.randn{32, 112, 112, 64}
local y, bytes = x:clone():requires_grad(), 4 * x:size()
y:sum():backward()
local norm, optimizer = nn.BatchNorm(64, {activation = "relu"}), nephos.optim.Adam{y}
-- A new result counts twice, as the processor reads each line before writing to it.
rate("GB/s", "Adam, which streams four arrays in place", 7 * bytes, function() optimizer:step() end)
rate("GB/s", "copying", 3 * bytes, function() x:clone() end)
rate("GB/s", "adding", 4 * bytes, function() return x + y:detach() end)
rate("GB/s", "summing", bytes, function() x:sum() end)
rate("GB/s", "transposing", 3 * bytes, function() x:permute(1, 4, 2, 3):clone() end)
rate("GB/s", "batch norm and ReLU", 4 * bytes, function() norm(x) end)
rate("GB/s", "max pooling", (1 + 2 * 1.25 / 4) * bytes, function() nn.max_pool(x, 3, {stride = 2, padding = 1}) end)
timing.report(rows)
