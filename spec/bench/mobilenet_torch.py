"""TASK BATCH SIDE MODE. All modes are channels last; "bfloat16" adds autocast. "frozen" is TorchScript's
optimize_for_inference, and "compiled" is torch.compile, with freezing and its C++ wrapper for a prediction."""
import json
import resource
import sys
import time
from pathlib import Path

import torch
import torch._inductor.config
from torch.jit._freeze import optimize_for_inference
from torch.jit._trace import trace

sys.path.append(str(Path(__file__).parent.parent / "reference"))
from timm_peer import Backbone

task, batch, side, mode = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
training = task == "train"
model = Backbone("mobilenetv2").to(memory_format=torch.channels_last).train(training)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)
images = torch.rand(batch, 3, side, side).to(memory_format=torch.channels_last)
torch.set_grad_enabled(training)
if "frozen" in mode:
    model = optimize_for_inference(trace(model, images))
if "compiled" in mode:
    torch._inductor.config.freezing = torch._inductor.config.cpp_wrapper = not training
    model.compile()

warming, timed = (2, 5) if training else (20, 200 // batch)
seconds = []
for _ in range(warming + timed):
    began = time.perf_counter()
    with torch.autocast("cpu", enabled="bfloat16" in mode):
        features = model(images)
    if training:
        (features.float() - 1).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    seconds.append(time.perf_counter() - began)
print(json.dumps({"seconds": seconds[warming:], "peak": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}))
