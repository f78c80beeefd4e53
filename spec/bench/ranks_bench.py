"""Training on two one-thread ranks beside one process, and what its bytes and times imply for more ranks."""
import itertools
import math
import subprocess
import time
from pathlib import Path

MPIRUN = ["mpirun", "--allow-run-as-root", "-n", 2]
BATCH, PAPER = 128, ["--preset", "paper", "--clusters", 16]
# Assumed, not measured: seconds for one message, and bytes a second.
NETWORKS = {"InfiniBand": (2e-6, 10e9), "10 Gb Ethernet": (30e-6, 1e9)}


def exchange_seconds(traffic, ranks, latency, bandwidth):
    return 2 * traffic["calls"] * math.log2(ranks) * latency + 2 * traffic["bytes"] * (ranks - 1) / ranks / bandwidth


def extrapolate(preset, traffic, whole, shares):
    print(f"  {preset}: {traffic['calls']:.1f} calls and {traffic['bytes'] / 1e6:.2f} MB a step")
    for ranks, share in shares.items():
        gains = (f"{whole / (share + exchange_seconds(traffic, ranks, *network)):.1f} x on {name}"
                 for name, network in NETWORKS.items())
        print(f"    {ranks} ranks: a step of {BATCH // ranks} takes {1e3 * share:.1f} ms, and of {BATCH} "
              f"{1e3 * whole:.0f} ms, so {', '.join(gains)}", flush=True)


def run(bench):
    def stored_days(name, sites, days):
        folder, slices = bench.scratch / name, bench.scratch / f"{name}.h5"
        for words in ["synth", "-o", folder, f"--sites={sites}", f"--days={days}"], ["slice", folder, "-o", slices]:
            subprocess.run([bench.nephos, "ceilo", *words, "--quiet"], check=True)
        return slices

    many, numbers = stored_days("many", 4, 50), itertools.count()

    def train(launcher, *options, slices=many, steps=""):
        folder, began = bench.scratch / str(next(numbers)), time.perf_counter()
        figures = bench.call(*launcher, bench.nephos, "ceilo", "train", slices, "-o", folder,
                             "--experiment", Path(__file__).with_name("ranks.lua"), "--device", "cpu", "--threads", 1,
                             "--quiet", *options, env={"STEPS": str(steps)})
        return {**figures, "exchanging": figures["seconds"], "seconds": [time.perf_counter() - began]}

    two, one = bench.compare("ceilo train on 200 generated days: the whole command",
                             {"Nephos, two ranks of one thread": lambda: train(MPIRUN),
                              "Nephos, one thread": lambda: train([])}).values()
    print(f"  The loop alone, of {one['steps']} steps: {1e3 * two['loop']:.1f} and {1e3 * one['loop']:.1f} ms a step, "
          f"{one['loop'] / two['loop']:.2f} x; exchanging and waiting take {1e3 * two['exchanging']:.1f} ms")

    def fast_share(ranks):
        """Over a whole epoch, the work between rounds shrinks with the batch, as it does when ranks share it."""
        return train([], "--batch", BATCH // ranks, "--epochs", 2)["step"]

    print("\nExtrapolated from one thread's time for a rank's share")
    extrapolate("fast", two, one["step"],
                {ranks: fast_share(ranks) for ranks in (8, 64)})
    if bench.quick:
        return
    # A whole step of `paper` would take minutes and many gigabytes, and its traffic hardly depends on the batch.
    # Its few days keep short the assigning that ends the command.
    options = {"slices": stored_days("few", 1, 3), "steps": 2}
    paper = {ranks: train([], *PAPER, "--batch", BATCH // ranks, **options)["step"] for ranks in (8, 64)}
    shared = train(MPIRUN, *PAPER, "--batch", BATCH // 8, **options)
    extrapolate("paper", shared, 8 * paper[8], paper)
    print(f"    measured on two ranks: a step of {BATCH // 8} is {paper[8] / shared['step']:.2f} x as fast as on one")
