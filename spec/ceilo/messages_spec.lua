local messages = require "spec.support.messages"
local nephos = require "nephos"
local products = require "spec.support.products"
local support = require "spec.support"

local MIDNIGHT, fails, read = products.MIDNIGHT, support.assert_fails, products.read
local TIMES = {MIDNIGHT + 30, MIDNIGHT + 60, MIDNIGHT + 90}

local function seconds(file)
  return (file.time - MIDNIGHT):totable()
end

local function swing(gate) return (gate % 2 == 0 and -1 or 1) * 100 * gate end

local KINDS = {
  {"CL31", 1e-8, 10, messages.cl, {kind = "11"}},
  {"CL31", 1e-8, 20, messages.cl, {kind = "22", metres = 20, unit = "T"}},
  {"CL51", 1e-8, 10, messages.cl, {kind = "26", gates = 300}}, {"CS135", 1e-8, 5, messages.cs, {kind = 2}},
  {"CS135", 1e-8, 5, messages.cs, {kind = 4}}, {"CS135", 1e-8, 5, messages.cs, {kind = 6}},
  {"CT25K", 1e-7, 30, messages.ct, {kind = 7}}, {"CT25K", 1e-7, 30, messages.ct, {scale = false}},
}
for _, kind in ipairs(KINDS) do
  kind[5].counts, kind[5].tilt = swing, 12
  kind.text = kind[4](kind[5])
end

describe("messages", function()
  it("of every kind give their values, gate centres and tilt", function()
    for _, kind in ipairs(KINDS) do
      local model, unit, metres = table.unpack(kind)
      local file = assert(read(messages.log(TIMES, kind.text)))
      assert.same({model, {30, 60, 90}, {}}, {file.instrument, seconds(file), file.dropped})
      for gate, value in ipairs(file.beta[3]:totable()) do assert.near(1, value / (swing(gate) * unit), 1e-6) end
      support.assert_close((nephos.range(1, #file.height) - 0.5) * metres * math.cos(math.rad(12)), file.height, 1e-6)
    end
  end)

  it("reach both ends of their numbers, and are divided by their scale", function()
    local function ends(gate) return gate == 1 and 0x7FFFF or -0x80000 end
    local file = assert(read(messages.log(TIMES, messages.cl{gates = 2, counts = ends, scale = 200})))
    support.assert_close({0x7FFFF * 0.5e-8, -0x80000 * 0.5e-8}, file.beta[1], 1e-7)
  end)

  local function spelled(names) return function(text) return (text:gsub("[\1-\4]", names)) end end
  for name, damage in pairs{
    ["removed"] = spelled(""), ["replaced by U+FFFD"] = spelled("\u{FFFD}"), ["replaced by marks"] = spelled("?"),
    ["replaced by blanks"] = spelled(" "), ["replaced by NULs"] = spelled("\0"),
    ["spelled with carets"] = spelled{["\1"] = "^A", ["\2"] = "^B", ["\3"] = "^C", ["\4"] = "^D"},
    ["spelled by name"] = spelled{["\1"] = "SOH", ["\2"] = "<STX>", ["\3"] = "ETX", ["\4"] = "EOT"},
    ["spelled as escapes"] = spelled(function(byte) return ("\\x%02x"):format(byte:byte()) end),
    ["kept, with LF for line ends"] = function(text) return (text:gsub("\r", "")) end,
    ["kept, with CR for line ends"] = function(text) return (text:gsub("\n", "")) end,
    ["kept, with doubled line ends and padding"] = function(text) return (text:gsub("\r\n", " \r\r\n\n\t")) end,
    ["kept, with blanks squeezed"] = function(text) return (text:gsub(" +", " "):gsub("\n ", "\n")) end,
  } do
    it("all get their time when control bytes are " .. name, function()
      for _, kind in ipairs(KINDS) do
        local file = assert(read(damage(messages.log(TIMES, kind.text))))
        assert.same({{30, 60, 90}, {}}, {seconds(file), file.dropped}, kind[1])
      end
    end)
  end

  for name, stamped in pairs{
    ["on the header's line"] = "%Y-%m-%d %H:%M:%S,@",
    ["in ISO form, after the last checksum"] = "%Y-%m-%dT%H:%M:%S.000,@",
    ["between percent signs"] = "\n%%%%%% %Y/%m/%d %H:%M:%S %%%%%%\n@\n",
    ["day first"] = "New record %d.%m.%Y %H:%M:%S\r\n@\n",
    ["after the SOH"] = "\1\n-%Y-%m-%d %H:%M:%S\n @\r\n", ["on a 12-hour clock"] = "\n[%Y-%m-%d %I:%M:%S %p] @",
    ["with a zone"] = "\n%Y-%m-%dT02:%M:%S+02:00 @", ["before a remark"] = "\n%Y-%m-%d %H:%M:%S new message\n@",
    ["among other lines"] = '\n-File created: 2001-01-01 00:00:00\n{"a":1,"\n\r-%Y-%m-%d %H:%M:%S\r\nReady\0\n@\n',
  } do
    it("take a stamp " .. name, function()
      local log = ""
      for _, time in ipairs(TIMES) do log = log .. os.date("!" .. stamped, time):gsub("@", messages.cs{}:sub(1, -4)) end
      assert.same({30, 60, 90}, seconds(assert(read(log))))
    end)
  end

  it("take Unix stamps, stamps on every line, and what only the file's name can tell", function()
    local text = messages.cs{kind = 4}
    assert.same({30.5}, seconds(assert(read(("%d.5\n%s"):format(TIMES[1], text)))))
    local second = 29
    local file = assert(read((text:gsub("[\1-\4]", ""):rep(2):gsub("[^\n]+", function(line)
      second = second + 1
      return ("2024-07-01T00:00:%d.000000 %s"):format(second, line)
    end))))
    assert.same({30, 36}, seconds(file))
    assert.same({3723}, seconds(assert(read(text, nil, "20240701010203.log"))))
    assert.same({86390, 86410}, seconds(assert(read("= 23:59:50\n" .. text .. "= 00:00:10\n" .. text, nil,
      "p.240701.dat"))))
    fails("no time stamp: 2", read(text:rep(2), nil, "20240701010203.log"))
  end)

  it("are never kept without a time of their own", function()
    local text = messages.cl{}
    local file = assert(read("-File created: 2024-07-01 00:00:00\n" .. text .. messages.log({TIMES[1]}, text) .. text
      .. "-2024-02-30 00:00:00\n" .. text .. messages.stamp(TIMES[2]) .. text:gsub("CL", "??") .. text))
    assert.same({{30}, {["no time stamp"] = 3, ["invalid time"] = 1, ["cut off or garbled"] = 1}},
      {seconds(file), file.dropped})
  end)

  it("lose one profile, and count it, wherever one is cut off or a byte of it changes", function()
    local stream = nephos.random.stream(1)
    for _, kind in ipairs{KINDS[2], KINDS[6], KINDS[7]} do
      local before, after = messages.log({TIMES[1]}, kind.text) .. messages.stamp(TIMES[2]),
        messages.log({TIMES[3]}, kind.text)
      local last_needed = kind[1] == "CT25K" and kind.text:find("\r\n  8 104") - 2 or #kind.text - 4
      for round = 1, 40 do
        local at = stream:integer(12, last_needed)
        local damaged = kind.text:sub(1, at)
        if round % 2 == 0 and kind[1] ~= "CT25K" then
          at = kind.text:find("%x", at)
          damaged = kind.text:sub(1, at - 1) .. (kind.text:sub(at, at) == "7" and "8" or "7") .. kind.text:sub(at + 1)
        end
        local file = assert(read(before .. damaged .. after))
        assert.same({30, 90}, seconds(file), at)
        assert.equal(1, (file.dropped["bad checksum"] or 0) + (file.dropped["cut off or garbled"] or 0))
      end
    end
  end)

  it("survive a long run of NULs, and a gzip file that breaks off", function()
    local stream, times = nephos.random.stream(2), products.stamps(1, 20, 30)
    local log = messages.log(times, function()
      return messages.cl{gates = 200, counts = function() return stream:integer(-999, 999) end}
    end)
    assert.equal(40, #assert(read(("\0"):rep(300000) .. log)).time)
    local packed = products.gzipped(log)
    assert.is_true(assert(read(packed)).beta:equal(assert(read(log)).beta))
    local file = assert(read(packed:sub(1, #packed // 2)))
    assert.near(20, #file.time, 3)
    assert.matches("gzip data is damaged or cut off", file.notes[1])
  end)

  it("that change their gates or tilt are put on the finest gates, as high as any reach", function()
    local function cloud(metres, tilt)
      return messages.cl{metres = metres, tilt = tilt, gates = metres == 20 and 30 or 40, counts = function(gate)
        local height = (gate - 0.5) * metres * math.cos(math.rad(tilt))
        return height > 100 and height < 140 and 5000 or 0
      end}
    end
    local file = assert(read(messages.log(TIMES, function(time)
      return time == TIMES[1] and cloud(20, 0) or cloud(10, time == TIMES[2] and 0 or 60)
    end)))
    assert.same({5, 595}, {file.height[1]:item(), file.height[-1]:item()})
    assert.same({60, 40, 20}, file.beta:isfinite():sum(2):totable())
    for row = 1, 3 do assert.same({11, 12, 13, 14}, file.beta[row]:gt(0):nonzero():totable()) end
  end)

  it("of zeros are no measurement only if the instrument reports a fault", function()
    local file = assert(read(messages.log(TIMES, function(time)
      return messages.cl{counts = time == TIMES[3] and 5 or 0, status = time == TIMES[1] and "00" or "/A"}
    end)))
    assert.same({true, false, true}, file.beta:isfinite():all(2):totable())
  end)

  it("from a second unit, or without a profile, are counted and left out", function()
    local file = assert(read(messages.log(TIMES, function(time)
      return messages.cl{unit = time == TIMES[1] and "B" or "A"}
    end)))
    assert.same({{60, 90}, {["from another unit"] = 1}}, {seconds(file), file.dropped})
    fails("no profile in the message: 3", read(messages.log(TIMES, messages.cl{kind = "25"})))
  end)
end)
