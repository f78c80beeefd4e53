---@class nephos.train
local train = {
  start = require("nephos.train.run").start,
  predict = require "nephos.train.predict",
  nearest_neighbours = require "nephos.train.nearest_neighbours",
}

return train
