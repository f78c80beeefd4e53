-- The search for the heating. What it tries depends only on how many simulations it has run, never on the clock, so a
-- count repeats it.
local Misfit = require "nephos.cloud.fit.misfit"
local native = require "nephos.native"
local outline = require "nephos.cloud.outline"
local random = require "nephos.random"
local regression = require "nephos.cloud.fit.regression"
local resized = require "nephos.cloud.resized"
local silhouette = require "nephos.cloud.fit.silhouette"
local tensor = require "nephos.tensor"

-- Trials in a round. Each round ends with a step.
local ROUND = 12

-- The spread of a round's weights: at first, in the end, and how fast it goes from one to the other.
local FIRST_SPREAD, LAST_SPREAD, NARROWING = 0.14, 0.025, 0.88

-- How much less each earlier round counts, and how many are kept.
local FORGETTING, REMEMBERED = 0.87, 24

-- From this round on, every so many rounds, the best trial since the last check is also run at twice the size.
local FIRST_CHECK, BETWEEN_CHECKS = 6, 2

-- The IoU that a finer grid may lose before that counts against a heating, and that grid's share in the steps' aim.
local TOLERATED_LOSS, FINER_SHARE = 0.035, 0.45

---@class nephos.cloud.Candidate
---@field run table options of a simulation
---@field iou number
---@field doubled_iou? number at twice the size

---@class nephos.cloud.Trial
---@field weights nephos.Tensor
---@field depth nephos.Tensor
---@field round integer
---@field match? nephos.cloud.Match

---Heatings that were checked on the finer grid outrank the rest.
---@param candidate nephos.cloud.Candidate
---@return number
local function merit(candidate)
  if not candidate.doubled_iou then return candidate.iou - 10 end
  return candidate.iou - 2 * math.max(candidate.iou - candidate.doubled_iou - TOLERATED_LOSS, 0)
    + 0.1 * candidate.doubled_iou
end

---@param trials nephos.cloud.Trial[]
---@param name string
---@param first? integer
---@return nephos.Tensor
local function stacked(trials, name, first)
  local values = {}
  for i = first or 1, #trials do values[#values + 1] = trials[i][name] end
  return tensor.stack(values)
end

---@class nephos.cloud.SearchTask
---@field stage nephos.cloud.Stage
---@field mask nephos.Tensor
---@field seed integer
---@field predicted? table options of a simulation, from which to start
---@field simulate fun(run: table): nephos.Tensor? gives the outline's depth, or nil to end the search
---@field report fun(best: nephos.cloud.Candidate) called once after each simulation

---@class nephos.cloud.Search: nephos.cloud.SearchTask
---@field package misfit nephos.cloud.Misfit
---@field package placement nephos.cloud.Placement
---@field package centre nephos.Tensor the weights around which trials are drawn
---@field package trials nephos.cloud.Trial[]
---@field package unchecked? nephos.cloud.Trial the best since the last check
---@field package finer_bias? nephos.Tensor what twice the size adds to the residuals
---@field package best? nephos.cloud.Candidate
local Search = {}
Search.__index = Search

---@param run table
---@param iou number
---@param doubled_iou? number
function Search:offer(run, iou, doubled_iou)
  local candidate = {run = run, iou = iou, doubled_iou = doubled_iou}
  if self.best and merit(candidate) <= merit(self.best) then return end
  native.unscope(run.heating.warming)
  self.best = candidate
end

---@param trial nephos.cloud.Trial
---@param near? nephos.cloud.Placement
function Search:score(trial, near)
  trial.match = outline.match(trial.depth, self.mask, near)
  if not self.unchecked or trial.match.iou > self.unchecked.match.iou then self.unchecked = trial end
  self:offer(self.stage:options(trial.weights), trial.match.iou)
end

---@param round integer
---@param spread number
---@return boolean finished
function Search:try_around_centre(round, spread)
  for place = 1, ROUND do
    local _ <close> = native.scope()
    local noise = random.stream(self.seed, "trial", round, place):randn{#self.centre}:to("float64")
    local weights = native.unscope(self.centre + noise * (place == 1 and 0 or spread))
    local depth = self.simulate(self.stage:options(weights))
    if not depth then return false end
    table.insert(self.trials, {weights = weights, depth = native.unscope(depth), round = round})
    if #self.trials == 1 then self:score(self.trials[1]) end
    if place == ROUND then
      local first = #self.trials - ROUND + 1
      local closest = self.trials[first - 1 + self.misfit:closest(stacked(self.trials, "depth", first), self.placement)]
      self:score(closest, self.placement)
      -- Early clouds are far from the mask, and the frame should not follow them.
      if round > 2 then self.placement = closest.match.placement end
    end
    self.report(self.best)
  end
  return true
end

---@return boolean finished
function Search:check_finer()
  local _ <close> = native.scope()
  local trial = self.unchecked --[[@as nephos.cloud.Trial]]
  local run, match = self.stage:options(trial.weights), trial.match --[[@as nephos.cloud.Match]]
  local depth = self.simulate(resized(run, 2 * self.stage.size))
  if not depth then return false end
  local finer = outline.match(depth, self.mask, silhouette.refined(match.placement, 2))
  local bias = (self.misfit:residuals(depth:unsqueeze(1), finer.placement)
    - self.misfit:residuals(trial.depth:unsqueeze(1), match.placement))[1]
  self.finer_bias, self.unchecked = native.unscope((bias + (self.finer_bias or bias)) / 2), nil
  self:offer(run, match.iou, finer.iou)
  self.report(self.best)
  return true
end

---@param round integer
---@param spread number
function Search:move_centre(round, spread)
  local _ <close> = native.scope()
  self.trials = table.move(self.trials, math.max(#self.trials - REMEMBERED * ROUND, 0) + 1, #self.trials, 1, {})
  local trust = {}
  for i, trial in ipairs(self.trials) do trust[i] = {FORGETTING ^ (round - trial.round)} end
  local trials = {weights = stacked(self.trials, "weights") - self.centre,
    residuals = self.misfit:residuals(stacked(self.trials, "depth"), self.placement),
    trust = tensor.tensor(trust, {dtype = "float64"}), places = self.misfit:places(self.placement, self.stage.size)}
  local response = regression.response(trials, self.stage.modes, spread)
  local here = (trials.residuals:slice(1, -ROUND) - trials.weights:slice(1, -ROUND):matmul(response)):mean(1)
  self.centre = native.unscope(regression.step(response, here + (self.finer_bias or 0) * FINER_SHARE, self.centre,
    1.2 * spread * math.sqrt(#self.centre)))
end

---Runs the prediction as it is, and moves the search's start to it.
---@return boolean finished
function Search:start_from_prediction()
  local depth = self.simulate(self.predicted)
  if not depth then return false end
  self:offer(self.predicted, outline.match(depth, self.mask).iou)
  local departure = self.stage:departure_of(self.predicted.heating.warming)
  if departure then self.centre = regression.nearest(self.stage.modes, departure) end
  self.report(self.best)
  return true
end

---Goes on until `simulate` refuses.
---@param task nephos.cloud.SearchTask
return function(task)
  local search = setmetatable(task, Search) --[[@as nephos.cloud.Search]]
  search.misfit, search.trials = Misfit.new(task.mask), {}
  search.placement = silhouette.refined(task.stage.silhouette.placement, task.stage.size / silhouette.SIDE)
  search.centre = tensor.zeros({task.stage.dimensions}, {dtype = "float64"})
  if task.predicted and not search:start_from_prediction() then return end
  for round = 1, math.maxinteger do
    local spread = LAST_SPREAD + (FIRST_SPREAD - LAST_SPREAD) * NARROWING ^ (round - 1)
    if not search:try_around_centre(round, spread) then return end
    if round >= FIRST_CHECK and round % BETWEEN_CHECKS == 0 and not search:check_finer() then return end
    search:move_centre(round, spread)
  end
end
