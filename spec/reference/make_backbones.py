"""timm's four backbones with seeded weights, in float64: their tensors' names and shapes, and a map of features."""
import json

import numpy as np
import timm
import torch

from common import save, uniform
from timm_peer import Backbone

tree = {"timm": timm.__version__}
for name in Backbone.NAMES:
    model, layout = Backbone(name).double().eval(), []
    state = {key: value for key, value in model.network.state_dict().items() if "tracked" not in key}
    for seed, (key, value) in enumerate(state.items(), start=2):
        draws = torch.tensor(uniform(seed, value.shape) * 2 - 1)
        gain = (4 / value[0].numel()) ** 0.5 if value.dim() == 4 else 0.25
        level = 1 if key.endswith("running_var") or key.endswith("weight") and value.dim() == 1 else 0
        value.copy_(level + gain * draws)
        layout.append([key, list(value.shape), level, gain])
    features = model(torch.tensor(uniform(1, (1, 64, 35, 3))).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    tree[name] = {"layout": json.dumps(layout, separators=(",", ":")), "shape": np.array(features.shape),
                  "features": features[..., ::8].float()}
save("backbones.h5", tree)
