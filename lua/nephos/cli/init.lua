-- The `nephos` command. It exits with 0 for success, 1 for failure and 2 for wrong usage.
local argparse = require "argparse"
local command = require "nephos.cli.command"

local cli = {}

local GROUPS = {"nephos.cli.info", "nephos.cli.ceilo", "nephos.cli.cloud"}

---Runs a script as lua does.
---@param words string[] the script's path, then its arguments
---@return integer status
local function run_script(words)
  _G.arg = table.move(words, 1, #words, 0, {[-1] = "nephos lua"})
  local chunk, message = loadfile(words[1] ~= "-" and words[1] or nil)
  if chunk then
    local succeeded, raised = xpcall(chunk, function(value) return debug.traceback(tostring(value), 2) end,
      table.unpack(words, 2))
    if succeeded then return 0 end
    message = raised
  end
  return command.fail(tostring(message), 1)
end

---@param words string[]
---@return integer status
function cli.main(words)
  if words[1] == "lua" and words[2] and words[2] ~= "-h" and words[2] ~= "--help" then
    return run_script(table.move(words, 2, #words, 1, {}))
  end
  local parser = argparse("nephos", "Ceilometer archives to weather categories, and simulated cumulus clouds.")
    :epilog("Example: nephos cloud simulate -o out"):help_max_width(100):usage_max_width(100)
  parser:flag("--version", "Show the version and exit."):action(function()
    print("nephos " .. require "nephos.version")
    os.exit(0, true)
  end)
  parser:add_complete()
  parser:command("lua", "Run a Lua script with the module on its path.")
    :epilog("Example: nephos lua experiment.lua 3"):argument("SCRIPT", "The script, then its arguments."):args("+")
  for _, group in ipairs(GROUPS) do require(group)(parser) end
  return command.dispatch(parser, words)
end

return cli
