-- Like all *_check.lua files, this needs the device "cuda": the emulator in `make test`, a GPU in `make gpu-check`.
local nephos = require "nephos"
local support = require "spec.support"

describe("the GPU agrees with the CPU on", function()
  for _, case in ipairs(require "spec.cuda.cases") do
    it(case.name, function()
      local _ <close> = nephos.scope()
      local expected, found = case.run("cpu", 1), case.run("cuda", 1)
      assert.equal(#expected, #found)
      for i, wanted in ipairs(expected) do
        assert.same({"cuda", wanted:dtype()}, {found[i]:device(), found[i]:dtype()})
        if case.tolerance == 0 then
          assert.same(wanted:totable(), found[i]:totable(), "result " .. i)
        else
          support.assert_close(wanted, found[i]:to("cpu"), case.tolerance, "result " .. i)
        end
      end
    end)
  end
end)
