-- Puts each long command through every trial. Usage: nephos lua spec/survival/run.lua MOMENTS SEED [PATTERN]
package.path = "./?.lua;./?/init.lua;" .. package.path
local prepare = require "spec.survival.trials"

local moments, seed, pattern = tonumber(arg[1]), tonumber(arg[2]), arg[3] or ""
local failures, tried = 0, 0

local function try(trials, name)
  local passed, result = pcall(trials[name], trials)
  if passed then return result end
  failures = failures + 1
  print(("FAILED %s: %s"):format(name, result))
end

io.stdout:setvbuf("line")
for _, case in ipairs(require "spec.survival.commands") do
  if case.name:find(pattern) then
    local trials, killed, filled, interrupted, slowest = prepare(case, seed), 0, 0, 0, 0
    try(trials, "run_again")
    try(trials, "share_folder")
    for _ = 1, moments do killed = killed + (try(trials, "kill") and 1 or 0) end
    for _ = 1, (moments + 1) // 2 do
      filled = filled + (try(trials, "fill_disk") and 1 or 0)
      local delay = try(trials, "interrupt")
      if delay then interrupted, slowest = interrupted + 1, math.max(slowest, delay) end
    end
    print(("%s (%.1f s): cut short by %d kills, %d full disks and %d Ctrl-Cs, which took up to %.2f s"):format(
      case.name, trials.seconds, killed, filled, interrupted, slowest))
    tried = tried + 1
  end
end
print(("%d commands tried, %d trials failed"):format(tried, failures))
os.exit(tried > 0 and failures == 0, true)
