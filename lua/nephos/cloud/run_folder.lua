-- The files of a cloud's folder. A run's frames are staged, so that one that fails leaves the earlier run whole.
local blender = require "nephos.cloud.blender"
local check = require "nephos.check"
local controls_file = require "nephos.cloud.controls_file"
local failure = require "nephos.failure"
local files = require "nephos.files"
local html = require "nephos.html"
local overwrite = require "nephos.overwrite"
local state_file = require "nephos.cloud.state_file"
local vdb = require "nephos.cloud.vdb"

---Its methods raise outside failures.
---@class nephos.cloud.RunFolder
---@field package folder string
---@field package lock any
local RunFolder = {}
RunFolder.__index = RunFolder

local FRAMES, STAGING = "frames", ".frames.partial"

-- What recognises each file as Nephos's own.
local RESULTS = {
  ["controls.nc"] = function(path) return controls_file.FORMAT:matches(path) end,
  ["cloud.nc"] = function(path) return state_file.FORMAT:matches(path) end,
  ["cloud.vdb"] = vdb.is_ours,
  ["cloud.png"] = overwrite.is_our_png,
  ["blender.py"] = blender.is_ours,
  ["index.html"] = html.is_our_page,
}
local FRAME_KINDS = {png = overwrite.is_our_png, vdb = vdb.is_ours}

RunFolder.MOST_FRAMES = 9999

---@param frame integer
---@param kind "png"|"vdb"
---@return string path from the folder
function RunFolder.frame_path(frame, kind)
  return ("%s/cloud-%04d.%s"):format(FRAMES, frame, kind)
end

---@param folder string
---@return table<string, function> recognisers by path
local function frames_in(folder)
  local found = {}
  for _, name in ipairs(files.kind(folder) and files.list(folder) or {}) do
    found[folder .. "/" .. name] = FRAME_KINDS[name:match("^cloud%-%d%d%d%d%.(%a+)$")]
  end
  return found
end

---@param folder string
local function remove_frames(folder)
  for path in pairs(frames_in(folder)) do os.remove(path) end
end

---@param self nephos.cloud.RunFolder
local function remove_staging(self)
  local staging = self:path(STAGING)
  if not files.kind(staging) then return end
  remove_frames(staging)
  files.remove_partial(staging)
  os.remove(staging)
end

---Takes a folder for one run, unless that would cost the user a file.
---@param folder string
---@param force boolean
---@return nephos.cloud.RunFolder to be held with `<close>`
function RunFolder.claim(folder, force)
  local self = setmetatable({folder = folder, lock = files.lock_folder(folder)}, RunFolder)
  local checked, message = failure.catch(function()
    for _, name in ipairs(check.sorted_keys(RESULTS)) do overwrite.check(self:path(name), RESULTS[name], force) end
    for path, is_ours in pairs(frames_in(self:path(FRAMES))) do overwrite.check(path, is_ours, force) end
    return true
  end)
  if not checked then local _ <close> = self.lock end
  failure.unwrap(checked, message)
  files.remove_partial(folder)
  remove_staging(self)
  return self
end

---@param name string
---@return string
function RunFolder:path(name)
  return self.folder .. "/" .. name
end

---@param frame integer
---@param kind "png"|"vdb"
---@return string path at which to write it until the run has succeeded
function RunFolder:staged_frame(frame, kind)
  return self:path(STAGING .. RunFolder.frame_path(frame, kind):sub(#FRAMES + 1))
end

---Deletes the earlier run, and puts the staged frames in its place.
function RunFolder:replace_earlier_run()
  for name in pairs(RESULTS) do os.remove(self:path(name)) end
  remove_frames(self:path(FRAMES))
  files.make_folder(self:path(FRAMES))
  for path in pairs(frames_in(self:path(STAGING))) do
    failure.unwrap(os.rename(path, self:path(FRAMES .. "/" .. select(2, files.split(path)))))
  end
end

function RunFolder:__close()
  local _ <close> = self.lock
  remove_staging(self)
end

return RunFolder
