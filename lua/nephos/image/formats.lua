-- Tells what a file holds from its first bytes, whatever its name says.
local formats = {}

formats.HEAD_SIZE = 512

-- The first pattern that matches counts.
local SIGNATURES = {
  {"^\x89PNG", "PNG"}, {"^\xff\xd8\xff", "JPEG"},
  {"^....ftypavi[fs]", "AVIF"}, {"^....ftypcrx", "camera RAW"}, {"^....ftyphe[iv]", "HEIC"},
  {"^....ftypm[is]f1.-avif", "AVIF"}, {"^....ftypm[is]f1", "HEIC"}, {"^....ftyp", "MP4 or QuickTime video"},
  {"^RIFF....WEBP", "WebP"}, {"^RIFF....AVI ", "AVI video"}, {"^GIF8[79]a", "GIF"},
  {"^II%*\0....CR", "camera RAW"}, {"^IIR[OS]", "camera RAW"}, {"^IIU\0", "camera RAW"}, {"^FUJIFILM", "camera RAW"},
  {"^II[*+]\0", "TIFF or camera RAW"}, {"^MM\0[*+]", "TIFF or camera RAW"},
  {"^\xff\x0a", "JPEG XL"}, {"^....JXL ", "JPEG XL"}, {"^....jP  ", "JPEG 2000"}, {"^\xff\x4f\xff\x51", "JPEG 2000"},
  {"^BM....\0\0\0\0", "BMP"}, {"^8BPS", "Photoshop"}, {"^gimp xcf", "GIMP"}, {"^v/1\1", "OpenEXR"},
  {"^#%?RADIANCE", "Radiance HDR"}, {"^P[1-7]%s", "Netpbm"}, {"^%%PDF", "PDF"}, {"^%%!PS", "PostScript"},
  {"^PK\3\4", "ZIP"}, {"<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] [Hh][Tt][Mm][Ll]", "HTML"}, {"<html", "HTML"}, {"<svg", "SVG"},
}

---@param head string
---@return string? format
function formats.identify(head)
  for _, signature in ipairs(SIGNATURES) do
    if head:find(signature[1]) then return signature[2] end
  end
  return nil
end

return formats
