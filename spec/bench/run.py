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
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Bench:
    def __init__(self, nephos, scratch):
        self.nephos, self.scratch = str(Path(nephos).resolve()), Path(scratch)
        self.data = Path(os.environ.get("NEPHOS_TEST_DATA", "../shared/data"))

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

    @staticmethod
    def compare(title, contenders, rounds=2):
        """Runs contenders in turn, Nephos first. Each gives {"seconds": [...]}, and perhaps "peak" in bytes."""
        results = {name: {"seconds": []} for name in contenders}
        for _ in range(rounds):
            for name, measure in contenders.items():
                result = measure()
                results[name] = {**result, "seconds": results[name]["seconds"] + result["seconds"]}
        print(f"\n{title}")
        own = statistics.median(next(iter(results.values()))["seconds"])
        for name, result in results.items():
            seconds = result["seconds"]
            middle = statistics.median(seconds)
            peak = f", peak {result['peak'] / 1e6:,.0f} MB" if "peak" in result else ""
            print(f"  {name:<44}{1e3 * middle:10.3f} ms ({1e3 * min(seconds):.3f} to {1e3 * max(seconds):.3f})"
                  f"{middle / own:8.2f} x{peak}", flush=True)
        return results


def main():
    known = sorted(path.name.removesuffix("_bench.py") for path in HERE.glob("*_bench.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nephos", required=True)
    parser.add_argument("cases", nargs="*", help=", ".join(known))
    options = parser.parse_args()
    if unknown := set(options.cases) - set(known):
        parser.error(f"there is no case {', '.join(unknown)}; the cases are {', '.join(known)}")
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(processor[1] if processor else "Unknown processor", flush=True)
    subprocess.run([options.nephos, "info"], check=True)
    print("Times are medians, with their range, and as a multiple of Nephos's.")
    for case in options.cases or known:
        with tempfile.TemporaryDirectory() as scratch:
            importlib.import_module(f"{case}_bench").run(Bench(options.nephos, scratch))


if __name__ == "__main__":
    main()
