---@class nephos.train
local train = {
  start = require("nephos.train.run").start,
  replayable = require "nephos.replayable",
  predict = require "nephos.train.predict",
  nearest_neighbours = require "nephos.train.nearest_neighbours",
}

return train
