"""A ResNet-34 training step with both heads, both losses and Adam, beside PyTorch."""
from networks import race


def run(bench):
    for batch, side, modes in (32, 224, ["tuned", "eager", "compiled"]), (6, 150, ["tuned", "eager"]):
        title = f"ResNet-34 training step, {batch} images of {side} x {side}"
        race(bench, title, ("resnet", "train", batch, side), modes)
