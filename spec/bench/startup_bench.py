"""Whole processes that only start, beside one that imports torch."""
import os
import resource
import subprocess
import sys
import time


def clock():
    if not os.environ.get("NEPHOS_BENCH_CPU_TIME"):
        return time.perf_counter()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def starts(count, *words):
    seconds = []
    for _ in range(count):
        began = clock()
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
        seconds.append(clock() - began)
    return seconds


def run(bench):
    script = bench.scratch / "require.lua"
    script.write_text('require "nephos"')
    commands = {"nephos --help": ["--help"], "nephos ceilo run --help": ["ceilo", "run", "--help"],
                'require "nephos"': ["lua", script]}
    own, theirs = {title: [] for title in commands}, []
    for _ in range(2 if bench.quick else 3):
        theirs += starts(1, sys.executable, "-c", "import torch")
        for title, words in commands.items():
            own[title] += starts(5, bench.nephos, *words)
    print("\nStarting")
    for title, seconds in own.items():
        bench.row(title, seconds, "import torch", theirs)
