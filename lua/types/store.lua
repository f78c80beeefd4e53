---@meta

---@class nephos.native
---@field compress_chunk fun(values: nephos.Tensor): nephos.Tensor
---@field read_chunks fun(values: nephos.Tensor, places: nephos.Tensor, ...: any): nephos.native.ChunkReading
---@field start_worker fun(answer: fun(task: string): string): nephos.native.Worker?, string?
---@field trim_memory fun() Gives the system back what is free.
---@field ready_worker fun(workers: nephos.native.Worker[]): nephos.native.Worker? None if it waited in vain.

---@class nephos.native.ChunkReading
---@field wait fun(self: nephos.native.ChunkReading): boolean?, string?

---@class nephos.native.Worker
---@field send fun(self: nephos.native.Worker, task: string): boolean?, string?
---@field receive fun(self: nephos.native.Worker): string?, string?
---@field close fun(self: nephos.native.Worker)

---@class nephos.native.File
---@field write_rows fun(self: nephos.native.File, name: string, rows: nephos.Tensor, ...: integer): boolean?, string?
---@field write_chunk fun(self: nephos.native.File, name: string, ...: any): integer?, string? Gives its address.
