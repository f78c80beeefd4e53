-- Stores the slices of instrument files, unless they are there already.
local archive = require "nephos.ceilo.archive"
local block = require "nephos.ceilo.block"
local failure = require "nephos.failure"
local files = require "nephos.files"
local input_files = require "nephos.ceilo.input_files"
local options = require "nephos.ceilo.options"
local overwrite = require "nephos.overwrite"
local progress = require "nephos.progress"
local store = require "nephos.ceilo.store"
local stored_format = require "nephos.stored_format"

---@param old nephos.Store
---@param path string
local function remove_replaced_shards(old, path)
  local current, own_folder = {}, ("%s/%s.days/"):format(files.split(path))
  for _, shard in ipairs(store.open(path).shard_paths) do current[shard] = true end
  for _, shard in ipairs(old.shard_paths) do
    -- A copy of an index under another name shares the original's shards, and does not own them.
    if not current[shard] and shard:sub(1, #own_folder) == own_folder then os.remove(shard) end
  end
end

---@param inputs nephos.InputFiles
---@param path string of the index
---@param resolved table the options
---@return nephos.SliceSummary
return function(inputs, path, resolved)
  local settings, sources = options.slice_settings(resolved), input_files.stamp(inputs)
  overwrite.check(path, store.may_replace, true)

  local function slice_into(writer)
    local summary = block.from_archive(archive.scan(inputs, resolved.quiet), settings,
      function(days) writer:add(days) end)
    return summary, writer:finish{settings = settings, sources = sources, summary = summary}
  end

  if files.kind(path) and not resolved.force then
    local old = store.open(path)
    local differences, summary = stored_format.differences(old.settings, settings), old.summary
    if not differences and old.sources ~= sources then
      local fingerprint
      summary, fingerprint = slice_into(store.writer(path, true))
      differences = fingerprint ~= old.fingerprint and "they came from other days or stations" or nil
    end
    if differences then
      failure.raise("%s holds other slices (%s); choose another output, or add --force to replace them", path,
        differences)
    end
    if not resolved.quiet then progress.say(path .. " is up to date") end
    return summary
  end

  local old = files.kind(path) and failure.catch(store.open, path)
  local summary = slice_into(store.writer(path))
  if old then remove_replaced_shards(old, path) end
  return summary
end
