local command = require "nephos.cli.command"

local function gather()
  local native = require "nephos.native"
  local info = native.build() --[[@as table]]
  info.version, info.lua, info.threads = require "nephos.version", _VERSION, native.threads()
  info.devices, info.convolutions = {native.find_device("cpu")}, require("nephos.nn").fastest_dtype("cpu")
  return info
end

local function describe(info)
  return {
    ("Nephos %s on %s"):format(info.version, info.lua),
    ("Devices: %s"):format(table.concat(info.devices, ", ")),
    ("CPU: %s vector instructions, %s convolutions, threads: %d"):format(info.instructions, info.convolutions,
      info.threads),
    ("Libraries: oneDNN %s, HDF5 %s, netCDF %s, libpng %s"):format(info.onednn, info.hdf5, info.netcdf, info.libpng),
  }
end

---@param parser table
return function(parser)
  command.add(parser, {name = "info", summary = "Show versions, devices and vector instructions.",
    example = "nephos info --json", run = gather, describe = describe})
end
