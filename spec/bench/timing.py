"""What every timed Python process shares. timing.lua is its twin."""
import os
import resource
import time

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
    return {**measured, "peak": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}
