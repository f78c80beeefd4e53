-- Zhang et al.'s method: a network learns from simulated scenes which heating grows a picture's cloud.
-- The commands raise outside failures. Each loads its own modules, so that simulating a cloud loads no network.
local check = require "nephos.check"
local native = require "nephos.native"
local options = require "nephos.cloud.learning.options"

local learning = {}

---@param asked table
---@return table summary
function learning.dataset(asked)
  local dataset, given = require "nephos.cloud.learning.dataset", options.resolve("dataset", asked)
  local made = dataset.grow(given.output, given)
  local data = dataset.open(given.output)
  return {folder = given.output, scenes = data.count, made = made, training = #data.training, test = #data.test,
    rejected = data.rejected, size = given.size, device = given.device}
end

---@param source string a data set's folder
---@param asked table
---@return table summary
function learning.train(source, asked)
  check.text(source, "the data set's folder")
  return require("nephos.cloud.learning.training").run(source, options.resolve("train", asked))
end

---@param inputs string[] the folders of models and of their data sets
---@param asked table
---@return table summary
function learning.evaluate(inputs, asked)
  local _ <close> = native.scope()
  check.type(inputs, "table", "the list of models and data sets")
  return require "nephos.cloud.learning.evaluation"(inputs, options.resolve("evaluate", asked))
end

---@param folder string from `nephos cloud train`
---@param settings? {device?: string} "cpu"
---@return nephos.cloud.Predictor?
---@return string? message
function learning.load_model(folder, settings)
  return require("nephos.cloud.learning.predictor").load(folder, settings)
end

return learning
