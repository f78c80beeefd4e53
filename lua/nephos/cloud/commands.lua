-- `cloud simulate` and `cloud render`. Both raise outside failures.
local RunFolder = require "nephos.cloud.run_folder"
local Simulation = require "nephos.cloud.simulation"
local Watch = require "nephos.cloud.watch"
local blender = require "nephos.cloud.blender"
local check = require "nephos.check"
local controls_file = require "nephos.cloud.controls_file"
local each_frame = require "nephos.cloud.frames"
local failure = require "nephos.failure"
local files = require "nephos.files"
local image = require "nephos.image"
local native = require "nephos.native"
local options = require "nephos.cloud.options"
local overwrite = require "nephos.overwrite"
local page = require "nephos.cloud.page"
local plan = require "nephos.cloud.plan"
local progress = require "nephos.progress"
local render = require "nephos.cloud.render"
local state_file = require "nephos.cloud.state_file"
local vdb = require "nephos.cloud.vdb"

local commands = {}

local unwrap = failure.unwrap

---@param path string
---@param sim nephos.cloud.Simulation
---@param cloud nephos.cloud.Cloud
---@param given table
local function write_volume(path, sim, cloud, given)
  local _ <close> = native.scope()
  unwrap(vdb.write(path, {density = render.extinction(cloud, given.droplet_radius),
    velocity = given.velocity and sim:centred_velocity():permute(2, 3, 4, 1)}, sim.grid.cell_size))
end

---@param sim nephos.cloud.Simulation
---@param folder nephos.cloud.RunFolder
---@param count integer
---@param given table
---@param seen nephos.cloud.ViewOptions
---@return nephos.cloud.PageFrame[]
---@return nephos.cloud.Outcome
local function run_with_frames(sim, folder, count, given, seen)
  local bar <close> = progress.start("Simulating", sim.steps + count, {quiet = given.quiet})
  local frames, watch = {}, Watch.new(sim)
  each_frame(sim, count, function(frame, time, cloud)
    unwrap(image.write(folder:staged_frame(frame, "png"), render.picture(cloud, seen)))
    if given.vdb_sequence then write_volume(folder:staged_frame(frame, "vdb"), sim, cloud, given) end
    frames[frame] = {path = RunFolder.frame_path(frame, "png"), time = time, heating = page.heating_map(sim, time)}
    bar:advance()
  end, function()
    watch:after_step()
    bar:advance()
  end)
  return frames, watch:outcome()
end

---@param asked table
---@return table summary
function commands.simulate(asked)
  local _ <close> = native.scope()
  local began, given, seen = native.clock(), options.resolve("simulate", asked)
  local count = math.max(math.floor(given.fps * given.duration + 0.5), 1)
  check.that(count <= RunFolder.MOST_FRAMES, "%g s at %g frames a second is %d frames, and the most is %d",
    given.duration, given.fps, count, RunFolder.MOST_FRAMES)
  local run, experiment = plan(given)
  run.device = given.device
  local sim <close> = Simulation.new(run)
  check.that(sim.scenes == 1, "a folder holds one scene, not %d", sim.scenes)
  local folder <close> = RunFolder.claim(given.output, given.force)

  local frames, outcome = run_with_frames(sim, folder, count, given, seen)
  local summary = {folder = given.output, size = sim.grid.size, cell_size = sim.grid.cell_size, steps = sim.steps_taken,
    time_step = sim.time_step, frames = count, cloud_base = outcome.base, cloud_top = outcome.top,
    updraught = sim.fields.w:max():item(), uncorrected_water_drift = sim:uncorrected_drift(),
    device = sim.device, warnings = outcome.warnings}

  folder:replace_earlier_run()
  controls_file.write(folder:path("controls.nc"), sim, {experiment = experiment})
  state_file.write(folder:path("cloud.nc"), sim)
  write_volume(folder:path("cloud.vdb"), sim, sim:cloud(), given)
  files.write(folder:path("cloud.png"), files.read(folder:path(frames[count].path)))
  files.write(folder:path("blender.py"), blender.script(sim.grid, seen, {fps = given.fps,
    path = given.vdb_sequence and RunFolder.frame_path(1, "vdb") or "cloud.vdb",
    frames = given.vdb_sequence and count or 1}))
  files.write(folder:path("index.html"),
    page.build(summary, frames, given.fps, {"cloud.png", "cloud.nc", "cloud.vdb", "blender.py", "controls.nc"}))
  summary.page, summary.seconds = folder:path("index.html"), native.clock() - began
  return summary
end

---@param source string a cloud's folder, or its cloud.nc
---@param given table
---@return table summary
function commands.render(source, given)
  local _ <close> = native.scope()
  local resolved, seen = options.resolve("render", given)
  if not resolved.output:lower():find("%.png$") then
    failure.raise("pictures are PNG files; end %s with .png", resolved.output)
  end
  overwrite.check(resolved.output, overwrite.is_our_png, resolved.force)
  local path = files.kind(check.type(source, "string", "the cloud")) == "directory" and source .. "/cloud.nc" or source
  local cloud = unwrap(state_file.read(path))
  cloud.cloud_water = cloud.cloud_water:to(resolved.device)
  unwrap(image.write(resolved.output, render.picture(cloud, seen)))
  local clear = cloud.cloud_water:max():item() <= 0
  return {picture = resolved.output, device = resolved.device,
    warnings = {clear and path .. " holds no cloud, only sky." or nil}}
end

return commands
