local WARM_UP = 0.03

---The learning rate of a run's next step.
---@param run nephos.Run
---@param highest number
---@param anneal boolean whether it rises briefly and then falls evenly to 0, or stays at its highest
---@return number
return function(run, highest, anneal)
  if not anneal then return highest end
  local done = (run.step + 0.5) / run.planned_steps
  return highest * math.min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
end
