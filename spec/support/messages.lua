-- Ceilometer messages as the instruments send them, laid out by their manuals.
local messages = {}

local CRC_OF_BYTE = {}
for byte = 0, 255 do
  local crc = byte << 8
  for _ = 1, 8 do crc = (crc << 1 ~ (crc & 0x8000 ~= 0 and 0x1021 or 0)) & 0xFFFF end
  CRC_OF_BYTE[byte] = crc
end

local function framed(lines)
  local text, crc = lines[1] .. "\2\r\n" .. table.concat(lines, "\r\n", 2) .. "\r\n\3", 0xFFFF
  for i = 1, #text do crc = (crc << 8 & 0xFFFF) ~ CRC_OF_BYTE[crc >> 8 ~ text:byte(i)] end
  return ("\1%s%04x\4\r\n"):format(text, crc ~ 0xFFFF)
end

local function digits(message, first, last, format, mask)
  local parts = {}
  for gate = first, last do
    local count = message.counts or 100
    parts[#parts + 1] = format:format((type(count) == "function" and count(gate) or count) & mask)
  end
  return table.concat(parts)
end

-- Each takes {counts (a number, or a function of the gate), gates, metres, tilt, scale, unit, kind, status}.
function messages.cl(message)
  local kind, gates = message.kind or "21", message.gates or 40
  local lines = {("CL%s%s%s"):format(message.unit or "0", message.firmware or "202", kind),
    (message.status or "10") .. " 00480 ///// ///// 00000000C080"}
  if kind:find("^2") then
    lines[3] = kind == "26" and "  8 0027  0 ////  0 ////  0 ////  0 ////" or " -1 ///  0 ///  0 ///  0 ///  0 ///"
  end
  if kind:find("5$") then return framed(lines) end
  lines[#lines + 1] = ("%05d %02d %04d 101 +26 100 %02d 0001 L0016HN15 225")
    :format(message.scale or 100, message.metres or 10, gates, message.tilt or 0)
  lines[#lines + 1] = digits(message, 1, gates, "%05x", 0xFFFFF)
  return framed(lines)
end

function messages.cs(message)
  local kind, gates = message.kind or 2, message.gates or 40
  local lines = {("CS0007%03d"):format(kind), "1W 097 01773 ///// ///// ///// 80c000000000"}
  lines[3] = kind >= 4 and "  1 0766  0 ////  0 ////  0 ////  0 ////" or nil
  lines[#lines + 1] = ("00100 05 %04d 100 +39 %02d 0030 0020 30 000"):format(gates, message.tilt or 0)
  lines[#lines + 1] = kind == 6 and "01076 00003 02740 00003 ///// 00000" or nil
  lines[#lines + 1] = digits(message, 1, gates, "%05x", 0xFFFFF)
  return framed(lines)
end

-- A scale of false leaves the field blank.
function messages.ct(message)
  local kind = message.kind or 2
  local lines = {("\1CT020%d3\2"):format(kind), "10 01220 ///// ///// 00000100",
    ("%3s N  99 +22  85  200 %+3d    6 LF7HN1 172"):format(message.scale == false and "" or message.scale or 100,
      message.tilt or 0)}
  for first = 0, 255, 16 do
    lines[#lines + 1] = ("%03d"):format(first) .. digits(message, first + 1, first + 16, "%04X", 0xFFFF)
  end
  lines[#lines + 1] = kind == 7 and "  8 104  0 ///  0 ///  0 ///" or nil
  return table.concat(lines, "\r\n") .. "\r\n\3\r\n"
end

function messages.stamp(time)
  return os.date("!-%Y-%m-%d %H:%M:%S\r\n", time)
end

-- A log as CL-View writes it. `message` is a message's text, or a function of its time that gives it.
function messages.log(times, message)
  local parts = {}
  for i, time in ipairs(times) do
    parts[i] = messages.stamp(time) .. (type(message) == "function" and message(time) or message) .. "\r\n"
  end
  return table.concat(parts)
end

return messages
