"""The ceilometer job's time and memory: by epoch, and on ten times the days."""
import os
import subprocess
import time


def timed(bench, title, *words):
    began = time.perf_counter()
    process = subprocess.Popen([bench.nephos, "ceilo", *map(str, words), "--quiet"],
                               env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"  {title:<44}{time.perf_counter() - began:10.1f} s, peak {usage.ru_maxrss * 1024 / 1e6:,.0f} MB", flush=True)


def run(bench):
    print("\nThe ceilometer job")
    if (bench.data / "network").exists():
        timed(bench, "run, 429 real days", "run", bench.data / "network", "--limits", "1e-7,1e-5",
              "-o", bench.scratch / "real")
    for sites in 4, 40:
        days = bench.scratch / f"days{sites}"
        subprocess.run([bench.nephos, "ceilo", "synth", "-o", days, "--sites", str(sites), "--days", "25", "--quiet"], check=True)
        timed(bench, f"slice, {25 * sites} generated days", "slice", days, "-o", bench.scratch / f"{sites}.h5")
    for epochs in 2, 12:
        timed(bench, f"train, 100 generated days, {epochs} epochs", "train", bench.scratch / "4.h5", "--epochs", epochs,
              "-o", bench.scratch / f"model{epochs}")
