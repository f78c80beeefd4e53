---@meta
-- The functions of csrc/bind/images.c that native.lua leaves out, described for editors and the type checker.

---@class nephos.native
---@field decode_jpeg fun(bytes: string, needed_side: integer): nephos.Tensor?, integer|string, integer?, integer?
---@field mask_distance fun(mask: nephos.Tensor): nephos.Tensor
---@field mask_components fun(mask: nephos.Tensor): nephos.Tensor, integer
---@field mask_geodesic fun(mask: nephos.Tensor, cost: nephos.Tensor): nephos.Tensor
---@field blur fun(image: nephos.Tensor, sigma: number): nephos.Tensor
---@field cut fun(preference: nephos.Tensor, guide: nephos.Tensor, costs: table): nephos.Tensor
