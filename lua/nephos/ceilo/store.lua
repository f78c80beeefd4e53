-- Stored slices. FILE.h5 is a small index; the days lie in FILE.h5.days/, in shards that are named by their content and
-- so never change. Raises outside failures.
local block = require "nephos.ceilo.block"
local check = require "nephos.check"
local digest = require "nephos.digest"
local failure = require "nephos.failure"
local files = require "nephos.files"
local native = require "nephos.native"
local stored_format = require "nephos.stored_format"
local tensor = require "nephos.tensor"

local store = {}

local INDEX, SHARD = stored_format.define("nephos slices", 1), stored_format.define("nephos days", 1)

local TEXT_FACTS = {"station", "product", "instrument", "serial", "firmware"}
local NUMBER_FACTS = {midnight = "int64", minutes = "int32", latitude = "float64", longitude = "float64",
  altitude = "float64", calibration = "float64"}

---@param path string
---@return boolean
function store.is_index(path)
  return INDEX:matches(path)
end

---@param path string
---@return boolean
function store.may_replace(path)
  return INDEX:may_replace(path)
end

---Gathers blocks into a store. With `dry`, it writes nothing and only finds the fingerprint.
---@class nephos.StoreWriter
---@field package path string
---@field package dry boolean?
---@field package days nephos.DayFacts[]
---@field package windows nephos.Tensor[]
---@field package shards table<string, any[]>
---@field package fingerprint string
local Writer = {}
Writer.__index = Writer

---@param path string
---@param dry? boolean
---@return nephos.StoreWriter
function store.writer(path, dry)
  local shards = {file = {}, days = {}, slices = {}, picture = {}, screened = {}, descriptors = {}}
  return setmetatable({path = path, dry = dry, days = {}, windows = {}, shards = shards, fingerprint = ""}, Writer)
end

---@param from nephos.Block
function Writer:add(from)
  local content, identity = {}, {}
  for i, part in ipairs(block.PARTS) do
    content[part], identity[i] = from[part], digest(from[part])
    table.insert(self.shards[part], identity[i])
  end
  local file = ("%s.days/%s.h5"):format(select(2, files.split(self.path)), digest(table.concat(identity)):sub(1, 16))
  if not self.dry then SHARD:write(files.split(self.path) .. "/" .. file, content) end
  table.insert(self.shards.file, file)
  table.insert(self.shards.days, #from.days)
  table.insert(self.shards.slices, #from.windows)
  table.insert(self.windows, native.unscope(from.windows + tensor.tensor({#self.days, 0, 0}, {dtype = "int32"})))
  table.move(from.days, 1, #from.days, #self.days + 1, self.days)
  for _, day in ipairs(from.days) do
    for _, name in ipairs(check.sorted_keys(day)) do identity[#identity + 1] = ("%q "):format(day[name]) end
  end
  self.fingerprint = digest(self.fingerprint .. table.concat(identity) .. digest(from.windows)):sub(1, 16)
end

---Writes the index, last of all, so that a store is whole whenever it exists.
---@param header table its settings, source stamp and summary
---@return string fingerprint of the days and slices
function Writer:finish(header)
  if self.dry then return self.fingerprint end
  local function column(name)
    local values = {}
    for i, day in ipairs(self.days) do values[i] = day[name] end
    return values
  end
  local days, windows = {}, tensor.cat(self.windows)
  for _, name in ipairs(TEXT_FACTS) do days[name] = column(name) end
  for name, dtype in pairs(NUMBER_FACTS) do days[name] = tensor.tensor(column(name), {dtype = dtype}) end
  for _, name in ipairs{"days", "slices"} do self.shards[name] = tensor.tensor(self.shards[name], {dtype = "int32"}) end
  header.fingerprint, header.days, header.shards = self.fingerprint, days, self.shards
  header.slices = {day = windows:select(2, 1), first = windows:select(2, 2), last = windows:select(2, 3)}
  INDEX:write(self.path, header)
  return self.fingerprint
end

---An index, which is also a block with no images.
---@class nephos.Store: nephos.Block
---@field path string
---@field settings nephos.SliceSettings
---@field summary nephos.SliceSummary
---@field sources string
---@field fingerprint string
---@field shard_paths string[]
---@field package shards table
local Store = {}
Store.__index = Store

---@param path string
---@param index table as stored
local function opened(path, index)
  local days, shard_paths = {}, {}
  for i in ipairs(index.days.station) do days[i] = {} end
  for name, values in pairs(index.days) do
    for i, value in ipairs(native.is_tensor(values) and values:totable() or values) do days[i][name] = value end
  end
  for i, file in ipairs(index.shards.file) do
    shard_paths[i] = files.split(path) .. "/" .. assert(file:match("^[^/]+%.days/%x+%.h5$"))
  end
  index.shards.days, index.shards.slices = index.shards.days:totable(), index.shards.slices:totable()
  index.windows = tensor.stack({index.slices.day, index.slices.first, index.slices.last}, 2)
  index.path, index.days, index.shard_paths, index.slices = path, days, shard_paths, nil
  return setmetatable(index, Store)
end

---@param path string
---@return nephos.Store
function store.open(path)
  local whole, result = pcall(opened, path, INDEX:read(path))
  if not whole then failure.raise("%s: the index is damaged; slice again", path) end
  return result
end

---@param shard integer
---@param part string
---@return nephos.Tensor
function Store:read_part(shard, part)
  local path = self.shard_paths[shard]
  local values, message = failure.catch(SHARD.read, SHARD, path, {dataset = part})
  if values and digest(values) ~= self.shards[part][shard] then
    values, message = nil, path .. ": it fails its checksum"
  end
  if not values then
    failure.raise("%s; it belongs to %s, so restore it, or slice again with --force", message, self.path)
  end
  return values
end

---Hands over the days a shard at a time.
---@param parts string[] which of them to read
---@param visit fun(block: nephos.Block, first_day: integer) the block is released afterwards
function Store:each_block(parts, visit)
  local first_day, first_slice = 1, 1
  for shard, count in ipairs(self.shards.days) do
    local _ <close> = native.scope()
    local windows = self.windows:slice(1, first_slice, first_slice + self.shards.slices[shard] - 1)
    local own = {days = table.move(self.days, first_day, first_day + count - 1, 1, {}),
      windows = windows - tensor.tensor({first_day - 1, 0, 0}, {dtype = "int32"})}
    for _, part in ipairs(parts) do own[part] = own[part] or self:read_part(shard, part) end
    visit(own, first_day)
    first_day, first_slice = first_day + count, first_slice + #windows
  end
end

---@param keys nephos.Tensor
---@return nephos.Tensor rows
function Store:find(keys)
  return keys
end

---@param rows nephos.Tensor of days
---@param parts string[]
---@return nephos.Block block without slices
function Store:block(rows, parts)
  local made, list = {days = {}}, rows:totable()
  for i, row in ipairs(list) do made.days[i] = self.days[row] end
  local first = 1
  for shard, count in ipairs(self.shards.days) do
    for _, part in ipairs(parts) do
      local _ <close> = native.scope()
      local values
      for i, row in ipairs(list) do
        if row >= first and row < first + count then
          values = values or self:read_part(shard, part)
          made[part] = made[part]
            or native.unscope(native.empty({#list, table.unpack(values:shape(), 2)}, values:dtype()))
          made[part][i] = values[row - first + 1]
        end
      end
    end
    first = first + count
  end
  return made
end

---@param _ string[] parts
---@return integer slices the most that one `load` should ask for
function Store:round_size(_)
  return 8192
end

---@param rows integer[] of slices
---@param parts string[]
---@return nephos.Block block with those slices, in that order; it lasts until the next `load`
function Store:load(rows, parts)
  local loaded = {days = self.days, windows = self.windows:gather(1, rows)}
  for _, part in ipairs(parts) do
    self[part] = self[part] or native.unscope(self:block(tensor.range(1, #self.days), {part})[part])
    loaded[part] = self[part]
  end
  return loaded
end

---Starts on what the next `load` will ask for.
function Store:prefetch() end

return store
