"""Reading a day of CL51 messages, and slicing a full-resolution CHM15k day, in CPU seconds on one thread."""
import subprocess
import time

import ceilopyter
import cl2nc
import h5py
import netCDF4
import numpy as np
import skimage
from scipy.ndimage import find_objects
from skimage.segmentation import felzenszwalb

import readers_days

COLOURS = "f4f8fb", "a9d6ea", "4fb868", "e9e04a", "f58b1f", "d3281c", "5a0010"


def timed(work, rounds):
    def measure():
        seconds = []
        for _ in range(rounds):
            began = time.process_time()
            result = work()
            seconds.append(time.process_time() - began)
        return {"seconds": seconds, "result": result}
    return measure


def slice_with_python(path):
    """Gives only the quicklook and its windows, and counts on a day with no gaps and no missing values."""
    with netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        stamps, ranges, beta = file["time"][:], file["range"][:], file["beta_raw"][:]
    edges, half = 60.0 * np.arange(168), (ranges[1] - ranges[0]) / 2
    overlap = np.minimum(ranges[:, None] + half, edges[1:]) - np.maximum(ranges[:, None] - half, edges[:-1])
    weights = np.maximum(overlap[ranges - half < edges[-1]], 0).astype(np.float32)
    minutes = beta.reshape(1440, len(stamps) // 1440, -1)[:, :, :len(weights)].mean(1)
    rows = 3e-12 * minutes @ (weights / weights.sum(0))
    codes = np.minimum(1.5 + 254 * np.log10(np.maximum(rows, 1e-7) / 1e-7) / 3, 255).astype(np.uint8).T[::-1]
    stops = np.array([list(bytes.fromhex(colour)) for colour in COLOURS])
    palette = np.stack([np.interp(np.arange(-1, 255) / 254 * 6, range(7), channel) for channel in stops.T], 1)
    labels = felzenszwalb((palette + 0.5).astype(np.uint8)[codes], 1500, 2, 200)
    return codes, {(box[1].start, box[1].stop) for box in find_objects(labels + 1)}


def run(bench):
    source, kind = bench.data / "ceilometer/eprofile_l2/L2_0-20000-001492_A20210909.nc", "real"
    if not source.exists():
        subprocess.run([bench.nephos, "ceilo", "synth", "-o", bench.scratch / "days", "--sites", "1", "--days", "1",
                        "--quiet"], check=True)
        source, kind = next((bench.scratch / "days").glob("*.nc")), "generated"

    log = bench.scratch / "cl51.dat"
    count = readers_days.write_cl51(source, log)
    results = bench.compare(f"Reading a day of {count:,} CL51 messages, {log.stat().st_size / 1e6:.0f} MB", {
        "Nephos": lambda: bench.lua("readers.lua", "read", log),
        "ceilopyter, read_cl_file": timed(lambda: len(ceilopyter.read_cl_file(log)[0]), 1),
        "cl2nc, with no checksums and no output": timed(lambda: len(cl2nc.read(bytes(log))), 1)}, rounds=1)
    assert all(result.get("count", result.get("result")) == count for result in results.values())

    day, picture = bench.scratch / "chm15k.nc", bench.scratch / "picture.h5"
    count, peer = readers_days.write_chm15k(source, day), f"netCDF4, NumPy and scikit-image {skimage.__version__}"
    results = bench.compare(f"From a CHM15k day of {count:,} x 1,024 values with {kind} weather to its slices", {
        "Nephos": lambda: bench.lua("readers.lua", "windows", day, picture),
        "Nephos, and storing them": lambda: bench.lua("readers.lua", "slice", day, bench.scratch / "slices"),
        peer: timed(lambda: slice_with_python(day), 3)})
    codes, windows = results[peer]["result"]
    with h5py.File(picture) as file:
        difference = np.abs(file["picture"][:].astype(int) - codes)
    print(f"  {results['Nephos']['count']} slices and {len(windows)}; {(difference > 0).mean():.4%} of pixels differ")
    assert difference.max() <= 1
