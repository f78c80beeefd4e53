-- The step from instrument files to stored slices.
local archive = require "nephos.ceilo.archive"
local block = require "nephos.ceilo.block"
local failure = require "nephos.failure"
local files = require "nephos.files"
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

---@param inputs nephos.Inputs
---@param given nephos.CeiloOptions
---@param excluded? string a folder of outputs, which is not searched
---@return nephos.SliceSummary
return function(inputs, given, excluded)
  local resolved, paths = options.resolve("slice", given), options.inputs(inputs)
  local path, settings = resolved.output, {limits = resolved.limits, colours = resolved.colours}
  overwrite.check(path, store.may_replace, true)
  local listed, problems = files.find(paths, excluded or path .. ".days")
  local found = {}
  for _, file in ipairs(listed) do
    if not (file.path:find("%.h5$") and store.is_index(file.path)) then found[#found + 1] = file end
  end
  if #found == 0 and #listed > 0 then
    failure.raise("%s is already sliced; give it to `nephos ceilo train`", listed[1].path)
  end
  local sources = archive.stamp(found)

  local function slice_into(writer)
    local source = archive.scan(found, problems, resolved.quiet)
    local summary = block.from_archive(source, paths, settings, function(days) writer:add(days) end)
    return summary, writer:finish{settings = settings, sources = sources, summary = summary}
  end

  if files.kind(path) and not resolved.force then
    local old = store.open(path)
    local differences, summary = stored_format.differences(old.settings, settings), old.summary
    if not differences and old.sources ~= sources then
      local fingerprint
      summary, fingerprint = slice_into(store.writer(path, true))
      differences = fingerprint ~= old.fingerprint and "they came from other days" or nil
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
