"""Whether Winograd's convolution changes what ResNet-34 learns: its gradients, and the clusters of a short training."""
import sys
from pathlib import Path

import h5py
import torch

from clusters_bench import LIMITS, ceilo, show

sys.path.append(str(Path(__file__).parent.parent / "reference"))
from torch_peer import Clustering

# The paper's recipe on images of half the side, which takes a quarter of the time.
EXPERIMENT = """local nephos, paper = require "nephos", require "nephos.ceilo.presets.paper"
local function halved(input)
  input.images = nephos.nn.mean_pool(input.images, 2)
  return input
end
return {
  model = function(self)
    local model = paper.model(self)
    if %s then require("convolve_directly")(model.encoder.image) end
    return model
  end,
  input = function(...) return halved(paper.input(...)) end,
  views = function(...) return halved(paper.views(...)) end,
}
"""


def distance_in_pytorch(path):
    """Its own first weights, with autocast to bfloat16."""
    with h5py.File(path) as file:
        images = torch.from_numpy(file["images"][()]).permute(0, 3, 1, 2)

    def gradients(dtype, autocast):
        torch.manual_seed(1)
        model = Clustering(clusters=32).to(dtype)
        with torch.autocast("cpu", enabled=autocast):
            loss = model(*images.to(dtype).chunk(2))
        return torch.cat([each.flatten() for each in torch.autograd.grad(loss, list(model.encoder.parameters()))])

    exact = gradients(torch.float64, False)
    return ((gradients(torch.float32, True) - exact).norm() / exact.norm()).item()


def run(bench):
    paths = sorted((bench.data / "network").glob("*.nc"))
    if not paths:
        ceilo(bench, "synth", "-o", bench.scratch / "days", "--days", 25)
        paths = sorted((bench.scratch / "days").glob("*.nc"))
    bench.lua("day_pictures.lua", bench.scratch / "pictures.h5", *paths[::len(paths) // 8])
    print("\nResNet-34's distance from float64, as a share of the length")
    for row in bench.lua("winograd_gradients.lua", bench.scratch / "pictures.h5", bench.scratch / "images.h5"):
        print(f"  {row['title']:<44}features {row['features']:.1e}, gradients {row['gradients']:.1e}", flush=True)
    print(f"  {'bfloat16, PyTorch':<44}gradients {distance_in_pytorch(bench.scratch / 'images.h5'):.1e}", flush=True)
    if bench.quick:
        return
    for name, part in ("train", paths[::4]), ("test", paths[2::4]):
        ceilo(bench, "slice", *part, *LIMITS, "--preset", "paper", "-o", bench.scratch / f"{name}.h5")
    for method in "Winograd", "direct":
        (experiment := bench.scratch / f"{method}.lua").write_text(EXPERIMENT % str(method == "direct").lower())
        results = []
        for seed in range(8):
            model = bench.scratch / f"{method}-{seed}"
            ceilo(bench, "train", bench.scratch / "train.h5", "--preset", "paper", "--experiment", experiment, "--seed",
                  seed, "--clusters", 16, "--batch", 16, "--epochs", 3, "-o", model)
            results.append(ceilo(bench, "evaluate", model, bench.scratch / "test.h5", "--experiment", experiment))
        show(f"Clusters of other days after three epochs, {method}", results)
