"""Layers on odd shapes, forward and with both gradients, beside PyTorch in both of its layouts; and Adam."""
import numpy as np
import torch

from operations import Operations, close

# batch, height, width, channels, filters, size, stride, groups
CONVOLUTIONS = ((1, 97, 131, 3, 19, 3, 1, 1), (1, 37, 41, 45, 51, 3, 1, 1), (3, 75, 53, 1, 13, 5, 2, 1),
                (7, 29, 31, 27, 53, 3, 2, 1), (7, 29, 31, 27, 53, 1, 1, 1), (7, 29, 31, 43, 43, 3, 1, 43),
                (33, 19, 23, 11, 21, 3, 1, 1), (33, 1, 61, 37, 29, 3, 1, 1), (256, 7, 9, 35, 67, 3, 1, 1),
                (256, 13, 11, 5, 7, 3, 1, 1))

GRADIENTS = """local x, w = %s:detach():requires_grad(), %s:detach():requires_grad()
local y = %s
y:backward(y:detach())
return w:grad()"""


def gradients(layer, x, weight):
    x, weight = x.detach().requires_grad_(), weight.detach().requires_grad_()
    y = layer(x, weight)
    return torch.autograd.grad(y, (x, weight), y.detach())[1]


def convolution(operations, number, shape):
    batch, height, width, channels, filters, size, stride, groups = shape
    title = (f"{batch} x {height} x {width} x {channels} to {filters}, {size} x {size}"
             + (f" by {stride}" if stride > 1 else "") + (", depthwise" if groups > 1 else ""))
    for name in f"x{number}", f"w{number}":
        operations.tensors[f"{name}_last"] = operations.tensors[name].permute(0, 3, 1, 2)
        operations.tensors[f"{name}_first"] = operations.tensors[f"{name}_last"].contiguous()
    own = f"nephos.nn.conv2d(%s, %s, {{stride = {stride}, padding = {size // 2}, groups = {groups}}})"
    theirs = f"(lambda x, w: F.conv2d(x, w, None, {stride}, {size // 2}, 1, {groups}))"

    def peers(form):
        return {f"PyTorch{name}": form.format(f"x{number}_{layout}, w{number}_{layout}") + ".permute(0, 2, 3, 1)"
                for name, layout in (("", "last"), ("_planar", "first"))}

    operations.race(title, own % (f"x{number}", f"w{number}"), close(1e-4), **peers(theirs + "({})"))
    operations.race(title + ", learning", GRADIENTS % (f"x{number}", f"w{number}", own % ("x", "w")), close(1e-3),
                    **peers(f"gradients({theirs}, {{}})"))


def adam(operations):
    operations.ask("""parameters = {}
      for i = 1, 61 do parameters[i] = dense:slice(1, 1, 5 * i):clone():requires_grad() end
      for _, parameter in ipairs(parameters) do (parameter * parameter):sum():backward() end
      optimizer = nephos.optim.Adam(parameters)""")
    parameters = [operations.tensors["dense"][:5 * i].clone().requires_grad_() for i in range(1, 62)]
    for parameter in parameters:
        parameter.square().sum().backward()
    operations.tensors.update(parameters=parameters, optimizer=torch.optim.Adam(parameters, fused=True))
    operations.race("Adam, 61 tensors of 2 million values in all", "optimizer:step() return parameters[61]:detach()",
                    PyTorch="optimizer.step() or parameters[-1]")


def run(bench):
    random = np.random.default_rng(1)
    inputs = {"rows": (255, 211), "dense": (307, 211), "maps": (17, 45, 39, 21), "gain": (21,)}
    for number, (batch, height, width, channels, filters, size, _, groups) in enumerate(CONVOLUTIONS):
        inputs[f"x{number}"] = batch, height, width, channels
        inputs[f"w{number}"] = filters, size, size, channels // groups
    inputs = {name: random.standard_normal(shape, np.float32) for name, shape in inputs.items()}
    with Operations(bench, "Layers, on batch x height x width x channels", inputs, gradients=gradients) as operations:
        for number, shape in enumerate(CONVOLUTIONS):
            convolution(operations, number, shape)
        operations.race("linear, 255 x 211 to 307, learning", GRADIENTS % ("rows", "dense", "nephos.nn.linear(x, w)"),
                        PyTorch="gradients(F.linear, rows, dense)")
        operations.ask("norm = nephos.nn.BatchNorm(21, {activation = 'relu'})")
        operations.race("batch norm and ReLU, 17 x 45 x 39 x 21, learning",
                        GRADIENTS % ("maps", "gain", "(function() norm.weight = w return norm(x) end)()"), close(1e-3),
                        PyTorch="gradients(lambda x, w: F.batch_norm(x, None, None, w, training=True).relu_(), "
                                "maps.permute(0, 3, 1, 2), gain)")
        for own, theirs in ("max_pool", "max_pool2d"), ("mean_pool", "avg_pool2d"):
            operations.race(f"{own}, 17 x 45 x 39 x 21, 3 x 3 by 2", f"nephos.nn.{own}(maps, 3, {{stride = 2}})",
                            PyTorch=f"F.{theirs}(maps.permute(0, 3, 1, 2), 3, 2).permute(0, 2, 3, 1)")
        adam(operations)
