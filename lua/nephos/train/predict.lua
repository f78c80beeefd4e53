local autograd = require "nephos.autograd"
local check = require "nephos.check"
local native = require "nephos.native"

---Runs a model over many samples, a batch at a time, with running statistics and no gradients.
---@param model nephos.Module gives a tensor, or a table of them, with a row for each sample
---@param count integer
---@param batch integer
---@param input fun(first: integer, last: integer): any the model's input for these samples
---@return any outputs like the model's, for all the samples
return function(model, count, batch, input)
  check.integer(count, "the count of samples", 1)
  local scope <close> = native.scope()
  local was_training, views, outputs = model.training, model.views, {}
  model:eval()
  for first = 1, count, check.integer(batch, "batch", 1) do
    local last = math.min(first + batch - 1, count)
    local inner <close> = native.scope()
    local output = autograd.no_grad(function() return model(input(first, last)) end)
    for name, values in pairs(native.is_tensor(output) and {output} or output) do
      local shape = {count, table.unpack(values:shape(), 2)}
      outputs[name] = outputs[name] or inner:keep(native.empty(shape, values:dtype(), values:device()))
      outputs[name]:slice(1, first, last):set(values)
    end
  end
  if was_training then model:train{views = views} end
  for _, values in pairs(outputs) do scope:keep(values) end
  return outputs[1] or outputs
end
