"""Times Nephos beside its peers. Each NAME_bench.py here has run(bench); name some of them to run only those."""
import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent

THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"
# ONNX Runtime has no such setting, and keeps the widest instructions.
ONLY_AVX2 = {"NEPHOS_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2",
             "MKL_ENABLE_INSTRUCTIONS": "AVX2", "OPENBLAS_CORETYPE": "Haswell", "NPY_ENABLE_CPU_FEATURES": "X86_V3",
             "OPENCV_CPU_DISABLE": "AVX512-SKX", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2"}


def spread(seconds):
    unit, scale = ("ms", 1e3) if statistics.median(seconds) >= 1e-4 else ("us", 1e6)
    middle, low, high = (scale * pick(seconds) for pick in (statistics.median, min, max))
    return f"{middle:10.3f} {unit} ({low:.3f} to {high:.3f})"


class Bench:
    def __init__(self, options, scratch):
        self.nephos, self.scratch = str(Path(options.nephos).resolve()), Path(scratch)
        self.data = Path(os.environ.get("NEPHOS_TEST_DATA", "../shared/data"))
        self.quick, self.only, self.ratios = options.quick, options.only, []

    @staticmethod
    def call(*words, env=None):
        """Runs a process, and gives the JSON on its last line."""
        output = subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True,
                                env={**os.environ, "JAX_PLATFORMS": "cpu", **(env or {})}).stdout
        return json.loads(output.splitlines()[-1])

    def lua(self, script, *arguments, env=None):
        return self.call(self.nephos, "lua", HERE / script, *arguments, env=env)

    def python(self, script, *arguments, env=None):
        return self.call(sys.executable, HERE / script, *arguments, env=env)

    def wants(self, title):
        return re.search(self.only, title) is not None

    def row(self, title, own, peer, theirs):
        """Prints a race on one line."""
        ratio = statistics.median(theirs) / statistics.median(own)
        self.ratios.append((ratio, title, peer))
        print(f"  {title:<50}{spread(own):<38}{peer:<14}{spread(theirs):<38}{ratio:7.2f} x", flush=True)

    def compare(self, title, contenders, rounds=2, tolerance=None):
        """Runs contenders in turn, Nephos first. Each gives {"seconds": [...]}, and perhaps "peak" in bytes.
        With a tolerance, each also gives a number as "result", which must be within that share of Nephos's."""
        results = {name: {"seconds": []} for name in contenders}
        for _ in range(1 if self.quick else rounds):
            for name, measure in contenders.items():
                result = measure()
                results[name] = {**result, "seconds": results[name]["seconds"] + result["seconds"]}
        print(f"\n{title}")
        own, peers = next(iter(results.values())), []
        for name, result in results.items():
            ratio = statistics.median(result["seconds"]) / statistics.median(own["seconds"])
            peak = f", peak {result['peak'] / 1e6:,.0f} MB" if "peak" in result else ""
            print(f"  {name:<44}{spread(result['seconds']):<42}{ratio:8.2f} x{peak}", flush=True)
            if not name.startswith("Nephos"):
                peers.append((ratio, title, name))
            assert tolerance is None or abs(result["result"] - own["result"]) <= tolerance * abs(own["result"]), \
                f"{name} gives {result['result']}, and Nephos {own['result']}"
        self.ratios += sorted(peers)[:1]
        return results


def parse(known):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nephos", required=True)
    parser.add_argument("--quick", action="store_true", help="fewer turns, and no peers that compile or are far behind")
    parser.add_argument("--threads", type=int, help="for every contender (default: one for each core)")
    parser.add_argument("--avx2", action="store_true", help="keep every contender from wider instructions")
    parser.add_argument("--every-setting", action="store_true",
                        help="one thread and all, with AVX2 and with the widest instructions")
    parser.add_argument("--cpu-time", action="store_true", help="one thread's processor time, for a busy machine")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the rows whose titles match, where a case can")
    parser.add_argument("cases", nargs="*", help=", ".join(known))
    options = parser.parse_intermixed_args()
    if unknown := set(options.cases) - set(known):
        parser.error(f"there is no case {', '.join(unknown)}; the cases are {', '.join(known)}")
    return options


def run_every_setting(processor):
    words = [word for word in sys.argv if word != "--every-setting"]
    for instructions in [[], ["--avx2"]] if "avx512f" in processor else [[]]:
        for threads in ["--threads", "1"], []:
            subprocess.run([sys.executable, *words, *instructions, *threads], check=True)


def set_environment(options):
    """Libraries read these as they load, so no case may have been imported yet."""
    os.environ["LUA_PATH_5_4"] = f"{HERE}/?.lua;" + os.environ.get("LUA_PATH_5_4", os.environ.get("LUA_PATH", ";"))
    if threads := 1 if options.cpu_time else options.threads:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    if options.cpu_time:
        os.environ["NEPHOS_BENCH_CPU_TIME"] = "yes"
    if options.avx2:
        os.environ.update(ONLY_AVX2)


def run_case(case, options):
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, scratch)
        importlib.import_module(f"{case}_bench").run(bench)
    sys.stdout.flush()
    return bench.ratios


def main():
    known = sorted(path.name.removesuffix("_bench.py") for path in HERE.glob("*_bench.py"))
    options, processor = parse(known), Path("/proc/cpuinfo").read_text()
    if options.every_setting:
        return run_every_setting(processor)
    set_environment(options)
    model = re.search(r"model name\s*: (.*)", processor)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    print(f"{model[1] if model else 'Unknown processor'}, {len(os.sched_getaffinity(0))} cores, {memory / 1e9:.0f} GB, "
          f"load {os.getloadavg()[0]:.1f}", flush=True)
    subprocess.run([options.nephos, "info"], check=True)
    print("Times are medians, with their range, and as a multiple of Nephos's.", flush=True)
    ratios = []
    for case in options.cases or known:
        began = time.perf_counter()
        # A process of its own, since one case's libraries would count in the peak memory of the next one's children.
        with ProcessPoolExecutor(1) as process:
            ratios += process.submit(run_case, case, options).result()
        print(f"({case} took {time.perf_counter() - began:.0f} s)", flush=True)
    losses = sorted(entry for entry in ratios if entry[0] < 1)
    print(f"\nNephos beats its best peer in {len(ratios) - len(losses)} of {len(ratios)} comparisons.")
    for ratio, title, peer in losses:
        print(f"  {ratio:5.2f} x  {title} ({peer})")


if __name__ == "__main__":
    main()
