"""MobileNetV2 to its 160-channel stage beside timm's: a training step with Adam, and a prediction."""
from resnet_bench import KEEP_MEMORY


def run(bench):
    with_bfloat16 = bench.call(bench.nephos, "info", "--json")["convolutions"] == "bfloat16"
    best = " bfloat16" if with_bfloat16 else ""
    tuned, compiled = "tuned" + best, "compiled" + best
    # Compiling takes most of the time, so only the usual sizes get it.
    for task, batch, side, modes, rounds in (("train", 16, 224, [tuned, compiled], 1),
                                             ("train", 5, 150, [tuned], 1),
                                             ("predict", 1, 224, [tuned, "frozen", compiled], 2),
                                             ("predict", 5, 150, [tuned, "frozen"], 1)):
        contenders = {"Nephos": lambda: bench.lua("mobilenet.lua", task, batch, side)}
        for mode in modes:
            contenders[f"PyTorch, {mode}"] = lambda mode=mode: bench.python(
                "mobilenet_torch.py", task, batch, side, mode, env=KEEP_MEMORY)
        bench.compare(f"MobileNetV2, {task}, {batch} of {side} x {side}", contenders, rounds)
