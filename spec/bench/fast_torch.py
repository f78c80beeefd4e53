"""The fast preset in PyTorch: its input, its network, an epoch of its training, and assigning."""
import math
import sys
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

sys.path.append(str(Path(__file__).parent.parent / "reference"))
from torch_peer import cluster_loss, instance_loss

ROWS, MINUTES, PAIRS, PAIR_MINUTES, BANDS, LONGEST_GAP, NEAREST, MOST_MOVES = 64, 1440, 32, 5, 8, 15, 3, 12
SEARCH_PATCH = 0.1
BATCH = 32  # for predictions, so that the filtered images stay in the cache


class Profiles:
    """Pairs of profiles from each slice, as slices x rows x columns."""

    def __init__(self, screened, windows, limits):
        self.pixels, windows = screened.flatten(), windows.long()
        self.start = ((windows[:, 0] - 1) * ROWS * MINUTES + windows[:, 1] - 1)[:, None]
        self.length = (windows[:, 2] - windows[:, 1] + 1.0)[:, None]
        self.step = math.log10(limits[1] / limits[0]) / 254 / 2
        self.lowest = math.log10(limits[0] / 1e-7) / 2 - self.step

    def __call__(self, chosen, moments=(torch.arange(PAIRS) + 0.5) / PAIRS, stretch=None, shift=0):
        start, length = self.start[chosen], self.length[chosen]
        earlier = (moments * (length - PAIR_MINUTES).clamp(min=1)).floor()
        places = start + torch.stack([earlier, (earlier + PAIR_MINUTES).minimum(length - 1)], 2).flatten(1).long()
        probes = torch.arange(7, ROWS, 8).view(-1, 1, 1) * MINUTES
        for _ in range(LONGEST_GAP):
            missing = (self.pixels.take(places + probes).amax(0) == 0) & (places > start)
            if not missing.any():
                break
            places = places - missing.long()
        rows = torch.arange(ROWS)
        if stretch is not None:
            rows = (ROWS - 1 - (rows.flip(0) / stretch).round()).clamp(min=0).long()
        codes = self.pixels.take(places[:, None] + (rows * MINUTES)[..., None])
        levels = (codes * self.step).add_(shift + self.lowest).masked_fill_(codes <= 1, 0).relu_()
        return levels.minimum(levels * 0.25 + 0.75)


ONNX_LANES = 16 if "avx512f" in Path("/proc/cpuinfo").read_text() else 8


class ProfileNet(nn.Module):
    def __init__(self, weight, bias):
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight.view(-1, 1, 3, 1).clone()), nn.Parameter(bias.clone())

    def forward(self, levels):
        """ONNX Runtime is quickest with pooling, and PyTorch with reductions."""
        if torch.onnx.is_in_onnx_export():
            # Its quick kernels need whole registers of filters, even if some are then dropped.
            filters, copies = len(self.bias), -(-ONNX_LANES // len(self.bias))
            x = functional.conv2d(levels[:, None], self.weight.repeat(copies, 1, 1, 1), self.bias.repeat(copies),
                                  padding=(1, 0)).relu_()
            peaks = functional.max_pool2d(x, (ROWS // BANDS, 1))[:, :filters]
            means = functional.avg_pool2d(x, (ROWS // BANDS, 2 * PAIRS))[:, :filters, :, 0]
        else:
            x = functional.conv2d(levels[:, None], self.weight, self.bias, padding=(1, 0)).relu_()
            peaks, means = x.unflatten(2, (BANDS, -1)).amax(3), x.unflatten(2, (BANDS, -1)).mean((3, 4))
        peak = peaks.amax(2, keepdim=True)
        changes = [(y[..., 1::2] - y[..., ::2]).abs().sum(2, keepdim=True).mean(3) for y in (peaks, peak)]
        return torch.cat([peaks.mean(3), means, peak.mean(3), *changes], 2).transpose(1, 2).flatten(1)


def on_patch(offsets, size):
    return functional.normalize(torch.cat([offsets * size, torch.ones_like(offsets[:, :1])], 1))


class Clustering(nn.Module):
    def __init__(self, state, temperature):
        super().__init__()
        self.encoder, self.temperature = ProfileNet(state["encoder.weight"], state["encoder.bias"]), temperature
        self.norm = nn.BatchNorm1d(len(state["norm.mean"]), eps=1e-4)
        self.norm.load_state_dict({"weight": state["norm.weight"], "bias": state["norm.bias"],
                                   "running_mean": state["norm.mean"], "running_var": state["norm.variance"]})
        self.head = nn.Parameter(state["head.weight"].clone())
        self.register_buffer("prototypes", state["prototypes"].clone())

    def forward(self, levels):
        features = self.encoder(levels)
        normed = torch.cat([self.norm(view) for view in features.chunk(2)]) if self.training else self.norm(features)
        offsets = normed @ self.head.T
        projections = on_patch(offsets, math.sqrt(self.temperature))
        nearness = projections @ self.prototypes.T - self.prototypes.square().sum(1) / 2
        return projections, (nearness / self.temperature).softmax(1), offsets


class Assigner(nn.Module):
    """Gives each slice's cluster, probability, strangeness and embedding."""

    def __init__(self, model, familiar):
        super().__init__()
        filters = len(model.encoder.bias)
        self.model, self.reach = model, float(familiar["reach"])
        ramps = torch.tensor([0.0, 1, 0]).repeat(filters)
        self.sketch = ProfileNet(ramps, -0.8 * torch.linspace(0, 1, filters).sqrt())
        self.register_buffer("weights", familiar["weights"])
        self.register_buffer("columns", -2 * familiar["examples"].T.contiguous())
        self.register_buffer("squares", familiar["examples"].square().sum(1))

    def forward(self, levels):
        _, probabilities, offsets = self.model(levels)
        points = self.sketch(levels) * self.weights
        nearest = torch.addmm(self.squares, points, self.columns).topk(NEAREST, largest=False)[0]
        strangeness = (nearest.mean(1) + points.square().sum(1)).relu().sqrt() / self.reach
        return probabilities.argmax(1), probabilities.amax(1), strangeness, on_patch(offsets, SEARCH_PATCH)


def loss_of(model, levels, settings):
    projections, probabilities, _ = model(levels)
    return (instance_loss(*projections.chunk(2), settings["instance_temperature"])
            + settings["cluster_weight"] * cluster_loss(*probabilities.clamp(min=1e-12).chunk(2)))


def views(profiles, rows, partners, settings):
    shown = torch.cat([rows, partners[rows, torch.randint(partners.shape[1], rows.shape)]])
    count, pairs = len(shown), int(settings["pairs"])
    return profiles(shown, (torch.arange(pairs) + torch.rand(count, pairs)) / pairs,
                    1 + settings["height_stretch"] * (2 * torch.rand(count, 1) - 1),
                    math.log10(settings["calibration"]) / 2 * (2 * torch.rand(count, 1, 1) - 1))


@torch.no_grad()
def settle(model, profiles, count):
    """Lloyd's steps alone. Nephos also searches more widely, once an epoch."""
    model.eval()
    points, labels = torch.cat([model(profiles(rows))[0] for rows in torch.arange(count).split(BATCH)]), None
    for _ in range(MOST_MOVES):
        nearest = torch.addmm(model.prototypes.square().sum(1), points, model.prototypes.T, alpha=-2).argmin(1)
        if labels is not None and nearest.equal(labels):
            break
        labels = nearest
        model.prototypes.index_reduce_(0, labels, points, "mean", include_self=False)
    model.train()


def epoch(model, optimizer, profiles, partners, settings):
    count, batch = len(partners), int(settings["batch"])
    for rows in torch.randperm(count)[:count // batch * batch].split(batch):
        loss_of(model, views(profiles, rows, partners, settings), settings).backward()
        optimizer.step()
        optimizer.zero_grad()
    settle(model, profiles, count)
