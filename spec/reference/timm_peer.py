"""timm's networks, cut where Nephos's backbones end. References and benchmarks both use them."""
import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import nn


class Backbone(nn.Module):
    NAMES = {"mobilenetv2": "mobilenetv2_100", "resnet18": "resnet18", "resnet50": "resnet50", "vgg19": "vgg19"}

    def __init__(self, name, state=None):
        super().__init__()
        self.network = network = timm.create_model(self.NAMES[name])
        if state:
            network.load_state_dict(state)
        network.reset_classifier(0)
        if name == "mobilenetv2":
            network.blocks, network.conv_head, network.bn2 = network.blocks[:6], nn.Identity(), nn.Identity()
        if name == "vgg19":
            network.pre_logits = nn.Identity()
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1))
        self.register_buffer("spread", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1))

    def forward(self, images):
        return self.network.forward_features((images - self.mean) / self.spread)
