"""The timeline's cost at 87 stations and five years, and whether seasons and trends are found where they are."""
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run(bench):
    print("\nThe timeline of 87 stations and five years")
    cost = bench.lua("timeline.lua", bench.scratch, 87, 5)
    for step, seconds in sorted(cost["seconds"].items()):
        print(f"  {step:<44}{seconds:10.1f} s of processor time")
    sizes = ", ".join(f"{path.name} {path.stat().st_size / 1e6:.0f} MB" for path in bench.scratch.glob("timeline.*"))
    print(f"  peak {cost['peak'] / 1e6:.0f} MB; {sizes}", flush=True)
    for script, argument in ("trend_rates.lua", "400"), ("trends.lua", bench.scratch):
        subprocess.run([bench.nephos, "lua", HERE / script, argument], check=True, cwd=HERE.parent.parent)
