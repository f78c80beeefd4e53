"""Both contrastive losses, forward and backward, beside PyTorch."""
import sys
import time
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parent.parent / "reference"))
from torch_peer import cluster_loss, instance_loss


def peer(rows, repeats):
    z, y = torch.randn(2, rows, 16), torch.randn(2, rows, 128).softmax(2)
    za, zb, ya, yb = (view.clone().requires_grad_() for view in (*z, *y))
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        torch.autograd.grad(instance_loss(za, zb) + cluster_loss(ya, yb), (za, zb, ya, yb))
        seconds.append(time.perf_counter() - began)
    return {"seconds": seconds[1:]}


def run(bench):
    for rows, repeats in (128, 300), (1000, 30), (4096, 5):
        bench.compare(f"Both losses and their gradients, {rows} rows, 16 features, 128 clusters",
                      {"Nephos": lambda: bench.lua("losses.lua", rows, repeats), "PyTorch": lambda: peer(rows, repeats)})
