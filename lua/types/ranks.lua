---@meta

---@class nephos.native
---@field ranks nephos.native.Ranks

---@class nephos.native.Ranks
---@field load fun(path: string): string?, string? Gives the name of the plug-in's library.
---@field start fun()
---@field place fun(): integer, integer, integer The count of ranks, this one's number, and its share of the cores.
---@field traffic fun(): integer, integer, number Calls, bytes and seconds.
---@field sum fun(...: nephos.Tensor)
---@field gather fun(bytes: string): string[]
---@field claim_failure fun()
