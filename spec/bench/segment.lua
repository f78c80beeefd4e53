-- IMAGES.h5 LABELS.h5 SCALE SIGMA MIN_SIZE
local nephos = require "nephos"

nephos.threads(1)
local images, labels, seconds = assert(nephos.hdf5.read(arg[1])).images, {}, {}
local settings = {scale = tonumber(arg[3]), sigma = tonumber(arg[4]), min_size = tonumber(arg[5])}
for round = 1, 3 do
  local began = nephos.clock()
  for i = 1, #images do labels[i] = nephos.segment.felzenszwalb(images[i], settings) end
  seconds[round] = (nephos.clock() - began) / #images
end
assert(nephos.hdf5.write(arg[2], {labels = nephos.stack(labels)}))
print(require("cjson").encode{seconds = seconds})
