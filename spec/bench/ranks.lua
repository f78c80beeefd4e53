-- An --experiment that changes nothing but, with STEPS, the length. It prints the loop's time and traffic for a step.
local loop = require "nephos.ceilo.presets.loop"
local nephos = require "nephos"

return {
  settings = {steps = math.tointeger(tonumber(os.getenv("STEPS")))},

  train = function(self, run, data)
    local began, before = nephos.clock(), nephos.ranks.traffic()
    loop(self, run, data)
    local figures = {loop = (nephos.clock() - began) / run.step, steps = run.step, batch = run.batch, step = 0}
    for name, value in pairs(nephos.ranks.traffic()) do figures[name] = (value - before[name]) / run.step end
    for _, seconds in ipairs(run.history.seconds) do figures.step = figures.step + seconds / run.step end
    if nephos.ranks.is_first() then print(require("cjson").encode(figures)) end
  end,
}
