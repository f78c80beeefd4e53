"""The report of a made-up archive as large as the paper's: 1.2 million slices, 87 stations and 128 clusters."""
import subprocess


def run(bench):
    days, slices = bench.data / "network", bench.scratch / "slices.h5"
    if not days.exists():
        return print("\nThe report needs the real days, for its pictures")
    subprocess.run([bench.nephos, "ceilo", "slice", days, "--limits", "1e-7,1e-5", "-o", slices, "--quiet"], check=True)
    made = bench.lua("report.lua", slices, bench.scratch / "report.html", env={"OMP_NUM_THREADS": "1"})
    print(f"\nThe report of {made['slices']:,} slices, on one thread\n  {made['seconds']:.1f} s of processor time, "
          f"peak {made['peak'] / 1e6:,.0f} MB, a page of {made['bytes'] / 1e6:.1f} MB, {made['days_read']:,} days read")
