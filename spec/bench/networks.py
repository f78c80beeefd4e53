"""Races a network against PyTorch's modes, from the same weights and images, whose loss must agree."""

# With these, glibc reuses PyTorch's large blocks instead of mapping them afresh each step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


def race(bench, title, words, modes):
    if not bench.wants(title):
        return
    words = *words, bench.scratch / "start.h5"
    narrow = bench.call(bench.nephos, "info", "--json")["convolutions"] == "bfloat16"
    contenders = {"Nephos": lambda: bench.lua("network.lua", *words)}
    for mode in modes:
        if not (bench.quick and mode in ("eager", "compiled")):
            mode += " bfloat16" if narrow and mode in ("tuned", "compiled") else ""
            contenders[f"PyTorch, {mode}"] = lambda mode=mode: bench.python(
                "network_torch.py", *words, mode, env=None if mode == "eager" else KEEP_MEMORY)
    bench.compare(title, contenders, rounds=1 if "compiled" in modes else 2, tolerance=2e-2 if narrow else 1e-3)
