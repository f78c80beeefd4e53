local pages = require "spec.support.help_pages"
local support = require "spec.support"

describe("the help of", function()
  for _, page in ipairs(pages) do
    it(page.name .. " has an example that it understands, and every default", function()
      local example = assert(page.text:match("\nExample: (.*%S)"), "no example"):gsub("%s+", " ")
      assert.equal(page.name, example:sub(1, #page.name))
      if not example:find("^nephos lua ") then support.assert_understood(example) end

      local without_default = {}
      for option, value, help in (page.text:gsub("\n   %-", "\0-")):gmatch("%z(%-%-[%w-]+) (%S+)([^\0]*)") do
        local is_path = value:find("FILE") or value:find("DIR") or value:find("FOLDER")
        if not (is_path or option == "--output" or option == "--completion" or help:find("%(default")) then
          without_default[#without_default + 1] = option
        end
      end
      assert.same({}, without_default)
    end)
  end
end)

describe("completion", function()
  it("offers subcommands and their options in bash", function()
    local script = select(2, support.nephos("--completion", "bash"))
    local function offered(line)
      local shell <close> = io.popen("bash " .. support.write(support.folder() .. "/complete", script .. ([[
        COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _nephos; echo "${COMPREPLY[@]}"]]):format(line)))
      return shell:read("l")
    end
    assert.equal("simulate", offered("nephos cloud si"))
    assert.equal("--clusters", offered("nephos ceilo run --clu"))
  end)
end)
