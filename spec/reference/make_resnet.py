"""Two training steps of torchvision's ResNet-34 with both heads, in float64. Tensors are stored as a few sums each."""
import re

import numpy as np
import torch

from common import save, uniform
from torch_peer import Clustering

BLOCKS_BEFORE = {"1": 0, "2": 3, "3": 7, "4": 13}
RENAMED = {"conv1": "first.conv", "bn1": "first.norm", "conv2": "second.conv", "bn2": "second.norm",
           "downsample.0": "shortcut.conv", "downsample.1": "shortcut.norm"}


def nephos_name(name):
    name = name.replace("running_mean", "mean").replace("running_var", "variance")
    name = name.replace("head.0", "head.1") if "head.0" in name else name
    name = name.replace("encoder.conv1", "encoder.stem.conv").replace("encoder.bn1", "encoder.stem.norm")
    return re.sub(r"layer(\d)\.(\d)\.(.*)(?=\.\w+$)",
                  lambda m: f"blocks.{BLOCKS_BEFORE[m[1]] + int(m[2]) + 1}.{RENAMED[m[3]]}", name)


def channels_last(tensor):
    return tensor.permute(0, 2, 3, 1) if tensor.dim() == 4 else tensor


def fingerprint(tensor):
    """The length, and the product with a fixed random direction."""
    values = channels_last(tensor.detach()).flatten().numpy()
    return [np.linalg.norm(values), values @ (uniform(7, values.shape) * 2 - 1)]


model = Clustering(clusters=10).double()
parameters = dict(sorted((nephos_name(name), value) for name, value in model.named_parameters()))
with torch.no_grad():
    for seed, (name, value) in enumerate(parameters.items(), start=1001):
        view = channels_last(value)
        draws = torch.tensor(uniform(seed, view.shape) * 2 - 1)
        view.copy_(1 + draws / 4 if name.endswith("norm.weight") else draws / (view[0].numel() ** 0.5))

views = torch.tensor(uniform(1, (8, 64, 64, 3))).permute(0, 3, 1, 2).chunk(2)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-4)
loss = model(*views)
loss.backward()
gradients = np.array([fingerprint(value.grad) for value in parameters.values()])
optimizer.step()
state = dict(sorted((nephos_name(name), value) for name, value in model.state_dict().items() if "tracked" not in name))
save("resnet34.h5", {"loss": loss.item(), "gradients": gradients,
                     "state": np.array([fingerprint(value) for value in state.values()]),
                     "next_loss": model(*views).item(), "torch": str(torch.__version__)})
