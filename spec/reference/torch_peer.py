"""Contrastive Clustering in PyTorch, written from the equations. References and benchmarks both use it."""
import math

import torch
import torchvision
from torch import nn
from torch.nn import functional


def instance_loss(a, b, temperature=0.5):
    units = functional.normalize(torch.cat([a, b]), dim=1)
    scores = (units / temperature) @ units.T
    scores.fill_diagonal_(-math.inf)
    return functional.cross_entropy(scores, torch.arange(len(units), device=a.device).roll(len(a)))


def cluster_loss(a, b, temperature=1.0):
    shares = torch.stack([a.mean(0), b.mean(0)])
    return instance_loss(a.T, b.T, temperature) + 2 * math.log(a.shape[1]) + (shares * shares.log()).sum()


class Clustering(nn.Module):
    def __init__(self, clusters):
        super().__init__()
        self.encoder = torchvision.models.resnet34()
        self.encoder.fc = nn.Identity()
        self.instance_head = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 16))
        self.cluster_head = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, clusters))

    def forward(self, *views):
        """Each view has its own batch statistics; a single one holds both."""
        features = torch.cat([self.encoder(view) for view in views])
        projections, scores = self.instance_head(features), self.cluster_head(features)
        if scores.dtype == torch.bfloat16:
            projections, scores = projections.float(), scores.float()
        with torch.autocast("cpu", enabled=False):
            return instance_loss(*projections.chunk(2)) + cluster_loss(*scores.softmax(1).chunk(2))
