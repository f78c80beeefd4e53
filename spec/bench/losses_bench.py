"""Both contrastive losses, forward and backward, beside PyTorch."""
import sys
from pathlib import Path

import numpy as np
import torch

from operations import Operations, close

sys.path.append(str(Path(__file__).parent.parent / "reference"))
from torch_peer import cluster_loss, instance_loss

LUA = """local views = {}
for i, x in ipairs{za, zb, ya, yb} do views[i] = x:slice(1, 1, %d):requires_grad() end
local loss = nephos.loss.instance(views[1], views[2]) + nephos.loss.cluster(views[3], views[4])
loss:backward()
return nephos.cat{views[1]:grad()[1], views[4]:grad()[1]}"""


def gradients(rows, *views):
    views = [x[:rows].requires_grad_() for x in views]
    found = torch.autograd.grad(instance_loss(*views[:2]) + cluster_loss(*views[2:]), views)
    return torch.cat([found[0][0], found[3][0]])


def run(bench):
    za, zb = np.random.default_rng(1).standard_normal((2, 4096, 16), np.float32)
    ya, yb = torch.randn(2, 4096, 128).softmax(2).numpy()
    with Operations(bench, "Both losses and their gradients, with 16 features and 128 clusters",
                    {"za": za, "zb": zb, "ya": ya, "yb": yb}, gradients=gradients) as operations:
        for rows in 128, 1000, 4096:
            operations.race(f"both losses, {rows} rows", LUA % rows, close(1e-3),
                            PyTorch=f"gradients({rows}, za, zb, ya, yb)")
