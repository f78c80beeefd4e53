-- INPUTS.h5 RESULT.h5: times the code in each line of JSON on standard input, for operations.py.
local cjson = require "cjson"
local nephos = require "nephos"
local timing = require "timing"

local names = setmetatable(assert(nephos.hdf5.read(arg[1])), {__index = _G})
names.nephos = nephos
for line in io.lines() do
  local request = cjson.decode(line)
  local work = assert(load("return " .. request.code, "=code", "t", names) or load(request.code, "=code", "t", names))
  local began = timing.clock()
  if request.repeats then
    for _ = 1, request.repeats do
      local _ <close> = request.scoped and nephos.scope()
      work()
    end
    timing.report{seconds = (timing.clock() - began) / request.repeats}
  else
    local result = work()
    if result ~= nil then
      assert(nephos.hdf5.write(arg[2], {result = nephos.is_tensor(result) and result or nephos.tensor(result)}))
    end
    timing.report{}
  end
end
