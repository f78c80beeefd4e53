"""MobileNetV2 to its 160-channel stage beside timm's: a training step with Adam, and a prediction."""
from networks import race


def run(bench):
    # Compiling takes most of the time, so only the usual sizes get it.
    for task, batch, side, modes in (("train", 16, 224, ["tuned", "compiled"]), ("train", 5, 150, ["tuned"]),
                                     ("predict", 1, 224, ["frozen", "compiled"]), ("predict", 5, 150, ["frozen"])):
        race(bench, f"MobileNetV2, {task}, {batch} of {side} x {side}", ("mobilenet", task, batch, side), modes)
