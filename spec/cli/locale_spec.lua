local support = require "spec.support"

-- Whatever the results hold of numbers as text, of sorted names and of dates.
local SCRIPT = [[
local before, after, out = ...
assert(os.setlocale(before))
local nephos = require "nephos"
assert(os.setlocale(after))
assert(nephos.cloud.simulate{output = out, size = 8, steps = 3, duration = 0, width = 8, height = 6, quiet = true,
  sounding = "examples/sounding.csv"})
local files = require "nephos.files"
for _, name in ipairs{"index.html", "blender.py", "cloud.vdb", "cloud.png"} do print(files.read(out .. "/" .. name)) end
print(nephos.tensor{0.5, 1e-7}, require("nephos.csv").line{1.5}, require("cjson").encode{2.5}, os.date("!%b", 4e7 // 1))
print(table.unpack(require("nephos.check").sorted_keys{a = 1, B = 2, ["\xE4"] = 3}))
print(select(2, pcall(nephos.tensor, {0.5}, {dtype = "int8"})):match("%S+ does not"), ("\xC4"):lower())
]]

describe("a locale with decimal commas", function()
  it("changes no result, whether a script sets it before or after it loads the module", function()
    local folder = support.folder()
    if not os.execute(("localedef -i de_DE -f ISO-8859-1 %s/de_DE 2>/dev/null"):format(folder)) then
      return pending("needs localedef and the sources of locales")
    end
    local script = support.write(folder .. "/script.lua", SCRIPT)
    local function results(before, after)
      local run = io.popen(("LOCPATH=%s LC_ALL=de_DE %s"):format(folder,
        support.quoted(support.COMMAND, "lua", script, before, after, support.folder())))
      local text = run:read("a")
      assert(run:close())
      return text
    end
    local plain = results("C", "C")
    assert.matches("1.5\n", plain, 1, true)
    assert.is_true(plain == results("", ""))
    assert.is_true(plain == results("C", "de_DE"))
  end)
end)
