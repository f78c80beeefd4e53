-- The help of the command and of every subcommand, as a list of {name, text}.
local support = require "spec.support"

local pages = {}

local function visit(...)
  local words = {...}
  words[#words + 1] = "--help"
  local status, text, errors = support.nephos(table.unpack(words))
  assert(status == 0, errors)
  pages[#pages + 1] = {name = table.concat({"nephos", ...}, " "), text = text}
  for name in (text:match("\nCommands:(\n.*)") or ""):gmatch("\n   (%S+)") do
    words[#words] = name
    visit(table.unpack(words))
  end
end

visit()
return pages
