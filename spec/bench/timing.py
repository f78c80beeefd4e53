"""What every timed Python process shares. timing.lua is its twin."""
import os
import re
import time
from pathlib import Path

clock = time.process_time if os.environ.get("NEPHOS_BENCH_CPU_TIME") else time.perf_counter


def measure(work, count, warming=0):
    """Gives the seconds of `count` calls after `warming` others, and the first call's result."""
    seconds, first = [], None
    for call in range(warming + count):
        began = clock()
        result = work()
        seconds.append(clock() - began)
        first = result if call == 0 else first
    return {"seconds": seconds[warming:], "result": first}


def with_peak(measured):
    """getrusage would count the process that started this one."""
    return {**measured, "peak": 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])}
