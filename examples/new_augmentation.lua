-- A new per-pixel augmentation: speckle, and profiles that drop out, on top of the fast preset's views.
--
--   nephos ceilo run DAYS -o out --experiment examples/new_augmentation.lua
local fast = require "nephos.ceilo.presets.fast"
local nephos = require "nephos"

return {
  settings = {speckle = 0.1, dropout = 0.05},

  views = function(self, slices, random)
    local images = fast.views(self, slices, random) -- both views x height x width x 1
    -- A stream for each slice and view makes the draws the same in any batch, and in a resumed run.
    local streams = {}
    for view = 1, 2 do
      for _, slice in ipairs(slices) do streams[#streams + 1] = random:fork(slice.key, view, "speckle") end
    end
    local here = {device = self.device}
    local speckled = images * (1 + self.settings.speckle * nephos.random.randn_each(streams, images:shape(), here))
    local dropped = nephos.random.rand_each(streams, {#images, 1, images:size(3), 1}, here):lt(self.settings.dropout)
    return speckled:masked_fill(dropped, 0):clamp(0, 1):to(self.dtype)
  end,
}
