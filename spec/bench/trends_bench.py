"""The timeline's cost at 87 stations and five years, and whether seasons and trends are found where they are."""
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run(bench):
    print("\nThe timeline of 87 stations and five years")
    for cost in bench.lua("timeline.lua", bench.scratch, 87, 5):
        print(f"  {cost['step']:<44}{cost['seconds'][0]:10.1f} s, peak so far {cost['peak'] / 1e6:,.0f} MB")
    for path in bench.scratch.glob("timeline.*"):
        print(f"  {path.name:<44}{path.stat().st_size / 1e6:10.0f} MB", flush=True)
    for script, argument in ("trend_rates.lua", "400"), ("trends.lua", bench.scratch):
        subprocess.run([bench.nephos, "lua", HERE / script, argument], check=True, cwd=HERE.parent.parent)
