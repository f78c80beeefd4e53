"""BATCH SIDE MODE. "tuned" is channels last with fused Adam; "bfloat16" adds autocast and "compiled" torch.compile."""
import json
import resource
import sys
import time
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parent.parent / "reference"))
from torch_peer import Clustering

batch, side, mode = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
layout = torch.channels_last if "tuned" in mode else torch.contiguous_format
model = Clustering(clusters=128).to(memory_format=layout)
optimizer = torch.optim.Adam(model.parameters(), lr=3e-4, fused="tuned" in mode)
if "compiled" in mode:
    model.encoder.compile()
images, seconds = torch.rand(batch, 3, side, side).to(memory_format=layout), []
for _ in range(4):
    began = time.perf_counter()
    with torch.autocast("cpu", enabled="bfloat16" in mode):
        loss = model(images)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    seconds.append(time.perf_counter() - began)
print(json.dumps({"seconds": seconds[1:], "peak": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}))
