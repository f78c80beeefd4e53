---@meta

---@alias nephos.ArgumentSpec {name: string, help: string, many?: boolean, optional?: boolean}

---One option of a job, described once for its Lua call and its command.
---@class nephos.OptionSpec
---@field kind "text"|"integer"|"number"|"numbers"|"texts"|"flag"
---@field help string
---@field argname? string
---@field default? any
---@field check? fun(value: any, name: string)
