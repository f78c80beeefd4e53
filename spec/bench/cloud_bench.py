"""A step of a developed cloud beside the same scheme in JAX and Taichi, its scaling, a picture, and the command."""
import math
import statistics
from importlib.metadata import version

JAX = f"JAX {version('jax')}, map_coordinates"


def grown(bench, size):
    path = bench.scratch / "case.h5"
    courant = bench.lua("cloud_step.lua", "grow", path, *size)["courant"]
    return path, f"A step of {' x '.join(map(str, size))} cells, at Courant numbers up to {courant:.1f}"


def beside_peers(bench, size):
    """Gives the median seconds of each contender."""
    path, title = grown(bench, size)
    results = bench.compare(title, {
        "Nephos": lambda: bench.lua("cloud_step.lua", "step", path, *size),
        JAX: lambda: bench.python("cloud_peer.py", path, "map_coordinates"),
        f"JAX {version('jax')}, flat gathers": lambda: bench.python("cloud_peer.py", path, "flat gathers"),
        f"Taichi {version('taichi')}": lambda: bench.python("cloud_peer.py", path, "taichi"),
    }, rounds=1)
    difference = max(result.get("difference", 0) for result in results.values())
    print(f"  the peers' fields differ from Nephos's by {difference:.1e} of the step's change, at most")
    medians = {name: statistics.median(result["seconds"]) for name, result in results.items()}
    picture = bench.compare("A 224 x 224 picture of it", {
        "Nephos": lambda: bench.lua("cloud_step.lua", "picture", path, *size)})["Nephos"]
    print(f"  {statistics.median(picture['seconds']) / medians[JAX]:.3f} of the JAX step")
    return medians


def scaling(bench, step_at_128):
    size = (256, 256, 256)
    path, title = grown(bench, size)
    result = bench.compare(title, {"Nephos": lambda: bench.lua("cloud_step.lua", "step", path, *size)},
                           rounds=1)["Nephos"]
    print(f"  {statistics.median(result['seconds']) / 8 / step_at_128:.2f} times the time per cell at 128, "
          f"in {result['peak'] / math.prod(size):.0f} bytes a cell")


def command(bench, *options):
    def measure():
        words = bench.nephos, "cloud", "simulate", "-o", bench.scratch / "run", "--force", "--quiet", "--json", *options
        return {"seconds": [bench.call(*words, "--device", "cpu")["seconds"]]}

    bench.compare(" ".join(["nephos cloud simulate", *options]), {"Nephos": measure}, rounds=1)


def run(bench):
    beside_peers(bench, (64, 64, 64))
    beside_peers(bench, (100, 60, 75))
    scaling(bench, beside_peers(bench, (128, 128, 128))["Nephos"])
    command(bench)
    command(bench, "--size", "64", "--duration", "0")
