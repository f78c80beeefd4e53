"""A ResNet-34 training step with both heads, both losses and Adam, beside PyTorch."""

# With these, glibc reuses PyTorch's large blocks instead of mapping them afresh each step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


def run(bench):
    with_bfloat16 = bench.call(bench.nephos, "info", "--json")["convolutions"] == "bfloat16"
    best = "tuned bfloat16" if with_bfloat16 else "tuned"
    for batch, side, modes in (32, 224, ["eager", best, best + " compiled"]), (6, 150, ["eager", best]):
        contenders = {"Nephos": lambda: bench.lua("resnet.lua", batch, side)}
        for mode in modes:
            contenders[f"PyTorch, {mode}"] = lambda mode=mode: bench.python(
                "resnet_torch.py", batch, side, mode, env=KEEP_MEMORY if "tuned" in mode else None)
        bench.compare(f"ResNet-34 training step, {batch} images of {side} x {side}", contenders)
