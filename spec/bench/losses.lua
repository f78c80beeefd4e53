-- ROWS REPEATS
local nephos = require "nephos"

local rows, seconds = tonumber(arg[1]), {}
local za, zb = nephos.randn{rows, 16}:requires_grad(), nephos.randn{rows, 16}:requires_grad()
local ya, yb = nephos.randn{rows, 128}:softmax():requires_grad(), nephos.randn{rows, 128}:softmax():requires_grad()
for i = 1, tonumber(arg[2]) do
  local began = nephos.clock()
  do
    local _ <close> = nephos.scope()
    local loss = nephos.loss.instance(za, zb) + nephos.loss.cluster(ya, yb)
    loss:backward()
    for _, x in ipairs{za, zb, ya, yb} do x:zero_grad() end
  end
  seconds[i] = nephos.clock() - began
end
print(require("cjson").encode{seconds = {table.unpack(seconds, 2)}})
