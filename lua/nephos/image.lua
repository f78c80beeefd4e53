-- Images are height x width x channels, with the top row first.
local check = require "nephos.check"
local failure = require "nephos.failure"
local files = require "nephos.files"
local native = require "nephos.native"
local tensor = require "nephos.tensor"

---@class nephos.image
local image = {}

---Reads a PNG file's samples as stored: uint8, or uint16 for a 16-bit file, with 1 to 4 channels.
---@param path string
---@return nephos.Tensor?
---@return string? message
function image.read(path)
  return failure.catch(function()
    files.expect_file(path)
    return (failure.unwrap(native.read_png(path)))
  end)
end

---@param pixels any
---@return nephos.Tensor
local function with_channels(pixels)
  pixels = check.tensor(pixels, "an image"):detach()
  check.that(pixels:rank() == 2 or pixels:rank() == 3, "an image is height x width (x channels), not {%s}",
    table.concat(pixels:shape(), ", "))
  return pixels:rank() == 2 and pixels:unsqueeze(3) or pixels
end

---@param pixels nephos.Tensor uint8, uint16, bool, or floats from 0 to 1
---@return string bytes of a PNG file
function image.encode(pixels)
  local _ <close> = native.scope()
  pixels = with_channels(pixels)
  if pixels:is_float() or pixels:dtype() == "bool" then pixels = (pixels:to("float32") * 255 + 0.5):to("uint8") end
  return native.to_bytes(native.encode_png(pixels))
end

---Writes a PNG file.
---@param path string
---@param pixels nephos.Tensor uint8, uint16, bool, or floats from 0 to 1
---@return true?
---@return string? message
function image.write(path, pixels)
  return failure.catch(function()
    files.write(path, image.encode(pixels))
    return true
  end)
end

---@param pixels nephos.Tensor
---@return nephos.Tensor floats float32 from 0 to 1
function image.to_float(pixels)
  local full = ({uint8 = 255, uint16 = 65535})[check.tensor(pixels, "an image"):dtype()]
  return full and pixels / full or pixels:to("float32")
end

---Gives any image three channels. What is transparent is laid over white.
---@param pixels nephos.Tensor
---@return nephos.Tensor floats float32 from 0 to 1
function image.to_rgb(pixels)
  pixels = image.to_float(with_channels(pixels))
  if pixels:size(3) % 2 == 0 then pixels = 1 - (1 - pixels:slice(3, 1, -2)) * pixels:slice(3, -1) end
  return pixels:expand(pixels:size(1), pixels:size(2), 3):contiguous()
end

---@param images nephos.Tensor on the host
---@param boxes nephos.Tensor
---@param device string
---@return nephos.Tensor needed only the images that the boxes name, on the device
---@return nephos.Tensor boxes which name those
local function streamed(images, boxes, device)
  local rows, needed, places = boxes:totable(), {}, {}
  for _, box in ipairs(rows) do
    if not places[box[1]] then needed[#needed + 1], places[box[1]] = box[1], #needed + 1 end
    box[1] = places[box[1]]
  end
  return images:gather(1, needed):to(device), tensor.tensor(rows, {dtype = "float64"})
end

---@class nephos.CropOptions
---@field palette? nephos.Tensor 256 x channels. Images are then codes with no channels, and 0 is never averaged in
---@field device? string where to crop; the images' own. Only the images that are needed are sent there

---Cuts boxes from a stack of images and resizes them to one size, with a filter that does not alias.
---A box is {image, left, right, top, bottom}, with edges in pixels from the top left corner; swapped edges mirror it.
---@param images nephos.Tensor count x height x width x channels
---@param boxes nephos.Tensor|number[][]
---@param height integer
---@param width integer
---@param options? nephos.CropOptions
---@return nephos.Tensor crops float32 on the images' own scale, boxes x height x width x channels
function image.crop(images, boxes, height, width, options)
  local settings = check.options(options, {palette = false, device = check.tensor(images, "the images"):device()})
  local edges = tensor.tensor(boxes, {dtype = "float64", device = "cpu"})
  check.that(edges:rank() == 2, "boxes are rows of image, left, right, top and bottom")
  local device = native.find_device(settings.device)
  if device ~= images:device() then images, edges = streamed(images, edges, device) end
  return native.crop(images, edges, height, width, settings.palette and settings.palette:to(device) or nil)
end

---@param pixels nephos.Tensor
---@param height integer
---@param width integer
---@return nephos.Tensor resized of the same type
function image.resize(pixels, height, width)
  local layered = with_channels(pixels)
  local whole = {1, 0, layered:size(2), 0, layered:size(1)}
  local resized = image.crop(layered:unsqueeze(1), {whole}, height, width):select(1, 1)
  if pixels:rank() == 2 then resized = resized:squeeze(3) end
  return (pixels:is_float() and resized or resized:round()):to(pixels:dtype())
end

return image
