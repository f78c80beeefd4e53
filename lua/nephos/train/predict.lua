local autograd = require "nephos.autograd"
local check = require "nephos.check"
local native = require "nephos.native"
local sharing = require "nephos.ranks.share"

---@return table<any, nephos.Tensor> outputs with a row for each sample from `start` to `stop`
local function predict_run(model, start, stop, batch, input)
  local outputs = {}
  for first = start, stop, batch do
    local last = math.min(first + batch - 1, stop)
    local scope <close> = native.scope()
    local output = autograd.no_grad(function() return model(input(first, last)) end)
    for name, values in pairs(native.is_tensor(output) and {output} or output) do
      local shape = {stop - start + 1, table.unpack(values:shape(), 2)}
      outputs[name] = outputs[name] or scope:keep(native.empty(shape, values:dtype(), values:device()))
      outputs[name]:slice(1, first - start + 1, last - start + 1):set(values)
    end
  end
  return outputs
end

---Runs a model over many samples, a batch at a time, with running statistics and no gradients.
---@param model nephos.Module gives a tensor, or a table of them, with a row for each sample
---@param count integer
---@param batch integer
---@param input fun(first: integer, last: integer): any the model's input for these samples
---@param options? {shared?: boolean} with `shared`, every rank must call it, runs a part, and gets all the outputs
---@return any outputs like the model's, for all the samples
return function(model, count, batch, input, options)
  check.integer(count, "the count of samples", 1)
  check.integer(batch, "batch", 1)
  local scope <close> = native.scope()
  local share = check.options(options, {shared = false}).shared and sharing.of(count)
  local was_training, views = model.training, model.views
  model:eval()
  local own = predict_run(model, share and share.first or 1, share and share.last or count, batch, input)
  if was_training then model:train{views = views} end
  local outputs = {}
  for name, values in pairs(share and share:gather(own) or own) do outputs[name] = scope:keep(values) end
  return outputs[1] or outputs
end
