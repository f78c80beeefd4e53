local lfs = require "lfs"
local support = require "spec.support"

describe("the Lua examples run in", function()
  for _, page in ipairs{"README.md", "docs/ceilometer.md", "docs/cloud-learning.md", "docs/experiments.md",
    "docs/gpu.md", "docs/module.md", "docs/ranks.md"} do
    it(page, function()
      local home, text, count = lfs.currentdir(), support.read(page), 0
      finally(function() lfs.chdir(home) end)
      for source in text:gmatch("```lua\n(.-)```") do
        lfs.chdir(support.folder())
        local status, _, errors = support.nephos("lua", support.write("example.lua", source))
        assert.equal(0, status, errors)
        count = count + 1
      end
      assert.is_true(count > 0)
    end)
  end
end)
