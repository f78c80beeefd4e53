"""DEVICE BATCH eager|best: the paper's training step in PyTorch.

Its inputs wait on the device, already cropped and encoded, which leaves out work that Nephos's time includes.
"""
import json
import sys
import time
from pathlib import Path

import torch
from torch import nn

sys.path.append(str(Path(__file__).parent.parent / "reference"))
from torch_peer import Clustering, cluster_loss, instance_loss

device, batch, best = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "best"
CONTEXT_WIDTHS = 2, 24, 12


def mlp(*widths):
    layers = [layer for pair in zip(widths, widths[1:]) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Paper(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = Clustering(128).encoder
        self.contexts = nn.ModuleList(mlp(*[width] * 4) for width in CONTEXT_WIDTHS)
        self.instance_head, self.cluster_head = mlp(550, 512, 16), mlp(550, 512, 128)

    def forward(self, images, contexts):
        with torch.autocast(device, torch.bfloat16, enabled=best):
            # The paper runs each view alone. One pass over both is faster, though their statistics then mix.
            seen = self.image(images) if best else torch.cat([self.image(view) for view in images.chunk(2)])
        features = torch.cat([seen.float(), *(net(values) for net, values in zip(self.contexts, contexts))], 1)
        return (instance_loss(*self.instance_head(features).chunk(2))
                + cluster_loss(*self.cluster_head(features).softmax(1).chunk(2)))


torch.backends.cudnn.benchmark = best
layout = torch.channels_last if best else torch.contiguous_format
model = Paper().to(device, memory_format=layout)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-4, fused=best or None)
objective = torch.compile(model, mode="reduce-overhead") if best else model
images = torch.rand(2 * batch, 3, 224, 224, device=device).to(memory_format=layout)
contexts = [torch.rand(2 * batch, width, device=device) for width in CONTEXT_WIDTHS]

seconds = []
for _ in range(25 if device == "cuda" else 6):
    began = time.perf_counter()
    optimizer.zero_grad()
    loss = objective(images, contexts)
    loss.backward()
    optimizer.step()
    loss.item()
    seconds.append(time.perf_counter() - began)
print(json.dumps({"seconds": seconds[5:]}))
