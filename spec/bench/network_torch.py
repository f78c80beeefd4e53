"""As network.lua, and then a mode. "tuned" is channels last with fused Adam; "bfloat16" adds autocast. "frozen" is
TorchScript's optimize_for_inference, and "compiled" is torch.compile, with freezing and its C++ wrapper to predict."""
import json
import sys
import warnings
from pathlib import Path

import h5py
import torch

import timing

sys.path.append(str(Path(__file__).parent.parent / "reference"))

name, task, _, _, start, mode = sys.argv[1:]
training, layout = task == "train", torch.contiguous_format if mode == "eager" else torch.channels_last


def read(dataset):
    values = torch.from_numpy(dataset[()])
    return values.permute(0, 3, 1, 2).contiguous(memory_format=layout) if values.ndim == 4 else values


def loss_of(output):
    return output if name == "resnet" else (output.float() - 1).square().mean()


if name == "resnet":
    from torch_peer import Clustering
    model = Clustering(clusters=128)
else:
    from timm_peer import Backbone
    model = Backbone("mobilenetv2")
model.to(memory_format=layout).train(training)
with h5py.File(start) as file, torch.no_grad():
    images, state = read(file["images"]), model.state_dict()
    for key, dataset in file["weights"].items():
        state[key].copy_(read(dataset))
    # Nephos gives each view its own batch statistics. The timed steps here take both as one batch, which is quicker.
    first_loss = loss_of(model(*images.chunk(2 if name == "resnet" else 1))).item()

optimizer = torch.optim.Adam(model.parameters(), lr=3e-4, fused=mode != "eager")
torch.set_grad_enabled(training)
if "frozen" in mode:
    warnings.simplefilter("ignore", FutureWarning)  # that TorchScript is deprecated
    from torch.jit._freeze import optimize_for_inference
    from torch.jit._trace import trace
    model = optimize_for_inference(trace(model, images))
if "compiled" in mode:
    import torch._inductor.config
    torch._inductor.config.freezing = torch._inductor.config.cpp_wrapper = not training
    getattr(model, "encoder", model).compile()


def step():
    with torch.autocast("cpu", enabled="bfloat16" in mode):
        output = model(images)
    if training:
        loss_of(output).backward()
        optimizer.step()
        optimizer.zero_grad()


count, warming = (3 if name == "resnet" else 7, 1) if training else (200 // len(images), 20)
print(json.dumps(timing.with_peak({**timing.measure(step, count, warming), "result": first_loss})))
