-- TARGET FOLDER: writes the inputs from which a fuzzer starts.
local chm15k = require "spec.support.classic_netcdf"
local messages = require "spec.support.messages"

local TIMES = {1719792000, 1719792030}
local cl, cs = messages.cl{gates = 14}, messages.cs{gates = 14, kind = 6}

local SEEDS = {
  log = {
    messages.log(TIMES, cl), messages.log(TIMES, messages.cl{gates = 300, kind = "26", counts = 0, status = "/A"}),
    messages.log(TIMES, messages.cl{kind = "25"}), messages.log({TIMES[1]}, messages.ct{kind = 7}),
    messages.ct{scale = false}, "1719792000.25\n" .. cl:gsub("\1", "^A"):gsub("\3", "<ETX>") .. "= 12:00:00\r" .. cl,
    ("2024-07-01T00:00:06.455+01:00," .. cs:sub(1, -4)):rep(2), "New record 01.07.2024 10:08:14 UTC\r\n" .. cs,
    (cs:gsub("[\1-\4]", ""):gsub("[^\n]+", "2024/07/01 00:00:06Z %0")),
  },
  classic = {chm15k{times = TIMES, gates = 3}, chm15k{times = TIMES, gates = 3, version = 2},
    chm15k{times = TIMES, gates = 3, version = 5}, chm15k{times = {}, gates = 2}},
}

for number, bytes in ipairs(SEEDS[arg[1]]) do
  local file <close> = assert(io.open(("%s/seed-%d"):format(arg[2], number), "wb"))
  file:write(bytes)
end
