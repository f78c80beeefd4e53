-- What can be known of the CUDA plug-in with no GPU.
local native = require "nephos.native"
local nephos = require "nephos"
local support = require "spec.support"

local COMMAND = os.getenv("NEPHOS_COMMAND") or "build/bin/nephos"
local BUILD = COMMAND:gsub("/bin/nephos$", "")
local EMULATED = ("NEPHOS_CUDA_PLUGIN='%s/lib/nephos/emulator.so' "):format(BUILD)

local function shell(line)
  local process = assert(io.popen(line .. " 2>&1"))
  return process:read("a"), process:close()
end

local function assert_checks_pass(variables, options)
  local output, succeeded = shell(("%s%s '%s' lua spec/support/run.lua --pattern=_check %s spec/cuda")
    :format(EMULATED, variables, COMMAND, options))
  assert(succeeded, output)
  assert.matches("%d passed, 0 failed, 0 skipped", output)
end

-- Asks for the GPU, and then goes on without it.
local function refusal(variables)
  local script = support.write(support.folder() .. "/s.lua", [[local nephos = require "nephos"
    print(select(2, pcall(nephos.zeros, {1}, {device = "cuda"})), nephos.ones({2}, {device = "auto"}):sum())]])
  local output = shell(("%s '%s' lua %s"):format(variables, COMMAND, script))
  assert.matches("or use the device 'cpu'\tfloat32 scalar 2\n$", (output:gsub("; use the", "; or use the")))
  return output
end

describe("under the emulator", function()
  it("kernels and programs give the CPU's results", function() assert_checks_pass("", "") end)

  it("kernels do so with their threads in the other order, and no memory shared between tensors", function()
    assert_checks_pass("NEPHOS_EMULATOR_ORDER=reversed NEPHOS_CUDA_EXACT=1", "--exclude-tags=programs")
  end)

  it("a missing driver, a missing GPU and an old one each name their cure", function()
    assert.matches("driver is missing, or older than CUDA", refusal(EMULATED .. "NEPHOS_EMULATOR_FAULT=driver"))
    assert.matches("check nvidia%-smi", refusal(EMULATED .. "NEPHOS_EMULATOR_FAULT=device"))
    assert.matches("capability 6.0", refusal(EMULATED .. "NEPHOS_EMULATOR_FAULT=old"))
  end)
end)

describe("the plug-in", function()
  it("names the cure when it is absent or cannot load", function()
    assert.matches("built without CUDA", refusal("NEPHOS_CUDA_PLUGIN=/nowhere/cuda.so"))
    assert.matches("put cuDNN 9 and cuBLAS on",
      refusal("NEPHOS_CUDA_PLUGIN=" .. support.write(support.folder() .. "/a.so", "x")))
  end)

  it("loads with NVIDIA's libraries, and finds a GPU or says why not", function()
    if not support.exists(BUILD .. "/lib/nephos/cuda.so") then pending("built without CUDA") end
    local output = shell(("NEPHOS_CUDA_PLUGIN='%s/lib/nephos/cuda.so' '%s' info"):format(BUILD, COMMAND))
    assert.truthy(output:find("GB free") or output:find("driver is missing") or output:find("no GPU can be used"),
      output)
  end)

  it("gets a cuDNN plan on an H100 for every convolution of our models", function()
    if not support.exists(BUILD .. "/bin/count-plans") then pending("built without CUDA") end
    local lines, seen, convolve = {}, {}, native.conv2d
    finally(function() native.conv2d = convolve end)
    function native.conv2d(pass, settings, x, w)
      for case = 0, settings.groups == 1 and 5 or -1 do -- depthwise ones do not go to cuDNN
        local narrow = case // 3
        local channels = narrow == 1 and -(-x:size(4) // 8) * 8 or x:size(4) -- as conv_cuda.cu pads them
        local line = table.concat({case % 3, narrow, 256, x:size(2), x:size(3), channels, w:size(1), w:size(2),
          settings.stride, settings.padding}, " ")
        if not seen[line] then seen[line], lines[#lines + 1] = true, line end
      end
      return convolve(pass, settings, x, w)
    end
    nephos.no_grad(function()
      nephos.models.resnet34()(nephos.zeros{1, 224, 224, 3})
      nephos.models.SmallNet()(nephos.zeros{1, 64, 32, 1})
      assert.equal(6 * (11 + 10), #lines)
      -- With views, the CPU too runs MobileNetV2 layer by layer.
      for _, name in ipairs{"mobilenetv2", "resnet50", "vgg19"} do
        nephos.models.backbone(name):train{views = 2}(nephos.zeros{2, 64, 64, 3})
      end
    end)
    local path, number = support.write(support.folder() .. "/shapes", table.concat(lines, "\n")), 0
    for count in shell(("'%s/bin/count-plans' <%s"):format(BUILD, path)):gmatch("[^\n]+") do
      number = number + 1
      assert.equal("1", count, lines[number])
    end
    assert.equal(#lines, number)
  end)
end)
