-- Contrastive clustering of PNG and JPEG images. Running it again resumes it, and mpirun shares it out.
--
--   nephos lua examples/cluster_images.lua IMAGES OUT [CLUSTERS] [EPOCHS]
--
-- OUT gets model.h5, log.csv, clusters.csv and features.h5.
local csv = require "nephos.csv"
local files = require "nephos.files"
local nephos = require "nephos"

local SIDE = 32
local folder, out = arg[1], assert(arg[2], "usage: cluster_images.lua IMAGES OUT [CLUSTERS] [EPOCHS]")
local clusters, epochs = math.tointeger(arg[3] or 8), math.tointeger(arg[4] or 50)

local paths, thumbnails = {}, {}
for _, file in ipairs((files.find({folder}, out))) do
  local pixels, message = nephos.image.read(file.path)
  if pixels then
    paths[#paths + 1] = file.path
    thumbnails[#paths] = nephos.image.resize(nephos.image.to_rgb(pixels), 2 * SIDE, 2 * SIDE)
  else
    io.stderr:write("Skipped ", message, "\n")
  end
end
assert(#paths >= clusters, ("%d images are too few for %d clusters"):format(#paths, clusters))
local images = nephos.stack(thumbnails)

-- Two views of each image: a random part, perhaps mirrored, and lighter or darker.
local function views(rows, random)
  local boxes, gains = {}, {}
  for view = 1, 2 do
    for _, row in ipairs(rows) do
      local stream = random:fork(row, view)
      local side = 2 * SIDE * stream:uniform(0.5, 1)
      local left, top = stream:uniform(0, 2 * SIDE - side), stream:uniform(0, 2 * SIDE - side)
      local mirror = stream:chance(0.5) and side or 0
      boxes[#boxes + 1] = {row, left + mirror, left + side - mirror, top, top + side}
      gains[#gains + 1] = stream:uniform(0.7, 1.3)
    end
  end
  return nephos.image.crop(images, boxes, SIDE, SIDE) * nephos.tensor(gains):reshape(-1, 1, 1, 1)
end

local encoder = nephos.models.SmallNet{channels = 3, height = SIDE}
local model = nephos.models.ContrastiveClustering(encoder, {clusters = clusters}):train{views = 2}
local optimizer = nephos.optim.Adam(model:parameters(), {learning_rate = 3e-4})
local run <close> = nephos.train.start{folder = out, model = model, optimizer = optimizer, samples = #paths,
  epochs = epochs, settings = {clusters = clusters, images = nephos.digest(images)}}

for epoch in run:each_epoch() do
  for _, rows in ipairs(epoch.batches) do
    local _ <close> = nephos.scope()
    local share = nephos.train.share(rows)
    local output = share:forward(model, views(share.rows, epoch.random))
    local loss = nephos.loss.instance(output.projections:split(2)) + nephos.loss.cluster(output.probabilities:split(2))
    nephos.train.backward(loss, optimizer.parameters)
    optimizer:step()
    run:record(loss)
  end
end

local output = nephos.train.predict(model, #paths, 256, function(first, last)
  local boxes = {}
  for row = first, last do boxes[#boxes + 1] = {row, 0, 2 * SIDE, 0, 2 * SIDE} end
  return nephos.image.crop(images, boxes, SIDE, SIDE)
end, {shared = true})
if not nephos.ranks.is_first() then return end
local chosen = output.probabilities:argmax(2)
assert(nephos.hdf5.write(out .. "/features.h5", {paths = paths, features = output.features, cluster = chosen}))
csv.write(out .. "/clusters.csv", {"path", "cluster"}, function(add_row)
  for i, cluster in ipairs(chosen:totable()) do add_row{paths[i], cluster} end
end)
