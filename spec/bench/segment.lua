-- IMAGES.h5 LABELS.h5 SCALE SIGMA MIN_SIZE
local nephos = require "nephos"
local timing = require "timing"

nephos.threads(1)
local images, labels = assert(nephos.hdf5.read(arg[1])).images, {}
local settings = {scale = tonumber(arg[3]), sigma = tonumber(arg[4]), min_size = tonumber(arg[5])}
for i = 1, #images do labels[i] = nephos.segment.felzenszwalb(images[i], settings) end
assert(nephos.hdf5.write(arg[2], {labels = nephos.stack(labels)}))
local measured = timing.measure(function()
  for i = 1, #images do nephos.segment.felzenszwalb(images[i], settings):release() end
end, images:size() > 1e7 and 1 or 3)
for i, seconds in ipairs(measured.seconds) do measured.seconds[i] = seconds / #images end
timing.report(measured)
