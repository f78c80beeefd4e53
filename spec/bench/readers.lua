-- read FILE | windows FILE PICTURE.h5 | slice FILE OUTPUT.h5: CPU seconds on one thread.
local archive = require "nephos.ceilo.archive"
local block = require "nephos.ceilo.block"
local input_files = require "nephos.ceilo.archive.input_files"
local nephos = require "nephos"
local specs = require("nephos.ceilo.usage.shared").specs

local work, path, output = table.unpack(arg)
local WORK = {
  read = function() return #assert(nephos.ceilo.read(path)).time end,
  slice = function()
    os.remove(output)
    return assert(nephos.ceilo.slice(path, {output = output, quiet = true})).slices
  end,
  windows = function(keep)
    local settings = {limits = specs.limits.default, colours = specs.colours.default}
    return block.from_archive(archive.scan(input_files.find(path), true), settings, function(days)
      if keep then assert(nephos.hdf5.write(output, {picture = days.picture[1]})) end
    end).slices
  end,
}

nephos.threads(1)
local seconds = {}
local count
do
  local _ <close> = nephos.scope()
  count = WORK[work](true)
end
for round = 1, 9 do
  local _ <close> = nephos.scope()
  local began = os.clock()
  WORK[work]()
  seconds[round] = os.clock() - began
end
print(require("cjson").encode{seconds = seconds, count = count})
