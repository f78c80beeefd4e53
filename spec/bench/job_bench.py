"""The whole ceilometer job on real days. The case `archive` has its steps at larger sizes."""
from archive_bench import timed


def run(bench):
    print("\nThe ceilometer job")
    if days := sorted((bench.data / "network").glob("*.nc")):
        timed(f"run, {len(days)} real days", len(days), bench.nephos, "ceilo", "run", bench.data / "network",
              "--limits", "1e-7,1e-5", "-o", bench.scratch / "real", "--quiet", "--json")
