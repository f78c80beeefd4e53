-- Prints command.md from the command's own help. Usage: nephos lua docs/generate/command.lua
package.path = "./?.lua;./?/init.lua;" .. package.path

io.write [[
# The command

`make docs` writes this page from each command's `--help`. Progress goes to standard error. The exit status is 0 for
success, 1 for failure, 2 for wrong usage and 130 after Ctrl-C.
]]
for _, page in ipairs(require "spec.support.help_pages") do
  -- The usage's list of options only repeats what follows it.
  local usage, rest = page.text:match("^(.-)\n\n(.*%S)")
  io.write(("\n## %s\n\n```text\n%s\n\n%s\n```\n"):format(page.name,
    usage:gsub("%s+", " "):gsub(" %[%-h%]", " [OPTION]..."):gsub(" %b[]", function(group)
      return group:find("^ %[%-") and ""
    end), rest))
end
