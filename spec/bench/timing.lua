-- What every timed Lua process shares. timing.py is its twin.
local nephos = require "nephos"

local timing = {clock = os.getenv("NEPHOS_BENCH_CPU_TIME") and os.clock or nephos.clock}

-- Gives the seconds of `count` calls after `warming` others, the first call's result, and the process's peak memory.
function timing.measure(work, count, warming)
  local measured = {seconds = {}}
  for call = 1 - (warming or 0), count do
    local began = timing.clock()
    do
      local _ <close> = nephos.scope()
      local result = work()
      measured.result = measured.result or result
    end
    if call > 0 then measured.seconds[call] = timing.clock() - began end
  end
  -- getrusage would count the process that started this one.
  local status <close> = assert(io.open("/proc/self/status"))
  measured.peak = 1024 * status:read("a"):match("VmHWM:%s*(%d+)")
  return measured
end

function timing.report(measured)
  print(require("cjson").encode(measured))
  io.stdout:flush()
end

return timing
