-- Runs spec files side by side, each in its own process, and ends with one count.
-- Usage: nephos lua spec/support/run_all.lua LOGS JOBS [FILE | FOLDER | --BUSTED-OPTION=VALUE]...
package.path = "./?.lua;./?/init.lua;" .. package.path
local files = require "nephos.files"
local nephos = require "nephos"
local support = require "spec.support"

local logs, jobs = ...

local places, options = {}, {}
for _, word in ipairs{select(3, ...)} do
  table.insert(word:find("^%-") and options or places, word)
end

local specs = {}
for _, found in ipairs((files.find(places[1] and places or {"spec"}))) do
  if found.path:find("_spec%.lua$") then
    specs[#specs + 1] = {path = found.path, size = found.size, log = logs .. "/" .. found.path:gsub("/", "-") .. ".log"}
  end
end
-- Size stands in for time, so that no long file is left to run alone at the end.
table.sort(specs, function(a, b) return a.size > b.size or a.size == b.size and a.path < b.path end)

local jobs_file = {}
for number, spec in ipairs(specs) do
  local words = {support.COMMAND, "lua", "spec/support/run.lua", spec.path, table.unpack(options)}
  jobs_file[number] = ("echo began %d; %s >%s 2>&1 </dev/null; echo ended %d $?\0"):format(number,
    support.quoted(table.unpack(words)), support.quoted(spec.log), number)
end
files.write(logs .. "/jobs", table.concat(jobs_file))

local passed, failed, skipped, remarks = 0, 0, 0, {}

-- A crash leaves no count, and a leak is reported after a clean one: either is a failure of the file.
local function take_result(spec, status)
  local log = support.read(spec.log)
  local before, passes, failures, skips, after = log:match("^(.-)(%d+) passed, (%d+) failed, (%d+) skipped\n(.*)$")
  local broke = not passes or status ~= 0 and failures == "0" and after ~= "No spec was executed.\n"
  passed, skipped = passed + (passes or 0), skipped + (skips or 0)
  failed = failed + (broke and 1 or failures)
  remarks[#remarks + 1] = broke and ("FAILED %s, with the status %d\n%s\n"):format(spec.path, status,
    before and before .. after or log) or before
  print(("%-6s %5.1f s  %s"):format((broke or failures ~= "0") and "FAILED" or "ok", nephos.clock() - spec.began,
    spec.path))
end

io.stdout:setvbuf("line")
local finished = 0
local events = assert(io.popen(("OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive xargs -0 -r -n 1 -P %d sh -c <%s"):format(
  jobs, support.quoted(logs .. "/jobs"))))
for line in events:lines() do
  local event, number, status = line:match("^(%a+) (%d+) ?(%d*)$")
  local spec = specs[tonumber(number)]
  if event == "began" then
    spec.began = nephos.clock()
  else
    take_result(spec, tonumber(status))
    finished = finished + 1
  end
end
events:close()
failed = failed + #specs - finished

print(("%s%d passed, %d failed, %d skipped"):format(table.concat(remarks), passed, failed, skipped))
if passed + failed == 0 then print("No spec was executed.") end
os.exit(failed == 0 and passed > 0, true)
