-- Finds the main cloud of a photograph. Lengths are in the pixels of the scene.
local image = require "nephos.image"
local planes = require "nephos.cloud.photo.planes"
local scene_of = require("nephos.cloud.photo.scene").analyse
local segment = require "nephos.segment"
local tensor = require "nephos.tensor"

-- The least difference from the sky that counts, on the scale of the picture's highlights.
local FAINTEST = 0.04

-- Clouds that are joined by less than twice this width are separate.
local NECK = 4

local BOUNDARY = {smoothness = 6, contrast = 0.04}

local LEAST_AREA = 40

---The largest body of a mask, where bright and high pixels count for more.
---@param mask nephos.Tensor
---@param brightness nephos.Tensor
---@return nephos.Tensor
local function main_body(mask, brightness)
  mask = planes.fill_holes(mask)
  local weights, cores = brightness:clamp(0.1, 1) * (1.3 - planes.depth(mask)), segment.distance(~mask):gt(NECK)
  if not cores:any():item() then return planes.regions(mask):heaviest(weights) end
  local core = planes.regions(cores):heaviest(weights)
  local distance = segment.distance(core)
  return planes.regions(mask & distance:lt(3 * NECK) & distance:le(segment.distance(cores & ~core))):touching(core)
end

---Billows change from side to side, whereas haze, rain and distant layers change mostly with height.
---@param scene nephos.cloud.Scene
---@param contrast number
---@return nephos.Tensor evidence from -1 to 1
local function billows(scene, contrast)
  local red = image.blur(scene.colours:select(3, 1), 1)
  local change = planes.slope(red, 2):abs() / (red + 0.1):sqrt() / (0.009 * contrast)
  local texture = planes.blur_within(change:minimum(3), ~planes.grow(scene.ground | scene.clear, 2), 2)
  return (texture + 1e-3):log():clamp(-1, 1)
end

---A cumulus has a level base, so what lies under its lit parts and above that level is likely its shaded side.
---@param mask nephos.Tensor
---@return nephos.Tensor evidence from -0.5 to 1
local function shaded_side(mask)
  local rows = planes.positions(mask)
  local base = planes.quantile((rows * mask):max(1)[mask:any(1)], 0.9)
  return ((base - rows) / 6):clamp(-0.5, 1) * mask:to("float32"):cumsum(1):gt(0)
end

---@param scene nephos.cloud.Scene
---@param excess nephos.Tensor how much more each pixel looks like cloud than the sky behind it does
---@return nephos.Tensor? mask
local function outline(scene, excess)
  local distinct = excess:gt(FAINTEST) & ~scene.ground
  if planes.count(distinct) < LEAST_AREA then return nil end
  local contrast = planes.quantile(excess[distinct], 0.8)
  local brightness, guide = excess / contrast, scene.colours / contrast
  local difference = planes.magnitude(scene.colours - scene.sky)
  local skylike = (((scene.barrier / 0.15) ^ 2 + (difference / 0.4) ^ 2) / (-2 * contrast ^ 2)):exp()
  local evidence = (2 * (brightness - 0.3)):clamp(-0.4, 1) + 0.6 * billows(scene, contrast) - skylike
  evidence = evidence:masked_fill(scene.ground, -2)
  local lit = main_body(segment.cut(evidence, guide, BOUNDARY), brightness)
  if not lit:any():item() then return nil end
  local mask = main_body(segment.cut(evidence + 0.5 * (1 - skylike) * shaded_side(lit), guide, BOUNDARY), brightness)
  return planes.count(mask) >= LEAST_AREA and mask or nil
end

---Enlarges a mask. Near its edge, a pixel goes to the side whose colour it is closer to.
---@param mask nephos.Tensor
---@param pixels nephos.Tensor
---@param colours nephos.Tensor at the mask's size
---@return nephos.Tensor
local function sharpen(mask, pixels, colours)
  local function enlarged(values) return image.resize(values, #pixels, pixels:size(2)) end
  local inside, outside = planes.blur_within(colours, mask, 2), planes.blur_within(colours, ~mask, 2)
  local step, middle = enlarged(inside - outside), enlarged((inside + outside) / 2)
  local side = ((image.blur(pixels, 0.7) - middle) * step):sum(3) / ((step * step):sum(3) + 0.01)
  local sharp = (enlarged(image.blur(mask:to("float32"), 1)) + side:clamp(-0.4, 0.4)):gt(0.5)
  return planes.fill_holes(planes.regions(sharp):heaviest())
end

---@param picture nephos.cloud.Picture
---@return nephos.Tensor? mask
---@return string? reason
return function(picture)
  local scene = scene_of(picture.pixels)
  if picture.cut_out then
    local ground = planes.resize_mask(scene.ground, #picture.pixels, picture.pixels:size(2))
    local mask = planes.fill_holes(planes.regions(picture.cut_out & ~ground):heaviest())
    if mask:any():item() then return mask end
  end
  -- Cloud is brighter than sky, above all in red.
  local excess = ((scene.colours - scene.sky) * tensor.tensor{1.3, 0, -0.3}):sum(3)
  local mask = outline(scene, excess)
  if not mask then return nil, "nothing stands out from the sky" end
  return sharpen(mask, picture.pixels, scene.colours)
end
