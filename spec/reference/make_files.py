"""A file of h5py's, and digests of PngSuite's samples as the pure-Python decoder pypng reads them."""
import hashlib
import os
from pathlib import Path

import h5py
import numpy as np
import png

from common import HERE

with h5py.File(HERE / "h5py.h5", "w") as file:
    file["big_endian"] = np.arange(6, dtype=">i2").reshape(2, 3)
    file["half"] = np.array([0.5, -2], np.float16)
    file["unsigned"] = np.array([4_000_000_000], np.uint32)
    file["mask"] = np.array([True, False])
    file["fixed"] = np.array([b"ab", b"cde"])
    file["compound"] = np.zeros(1, [("a", "i4")])
    file["elsewhere"] = h5py.ExternalLink("other.h5", "/x")
    file.create_dataset("group/packed", data=np.arange(100.0), compression="gzip")
    file["group"].attrs.update(name="Zürich", limits=[1e-7, 0.1 + 0.2], count=3)


def samples(path):
    width, height, rows, info = png.Reader(filename=str(path)).read()
    depth, values = info["bitdepth"], np.array([list(row) for row in rows]).reshape(height, width, -1)
    if info["planes"] == 1 and not info["greyscale"]:
        return np.array(info["palette"], np.uint8)[values[..., 0]]
    if "transparent" in info:
        values = np.dstack([values, (values != info["transparent"]).any(2) * (2**depth - 1)])
    return values.astype("<u2") if depth == 16 else (values * (255 // (2**depth - 1))).astype(np.uint8)


suite = Path(os.environ.get("NEPHOS_TEST_DATA", "../shared/data")) / "images/pngsuite"
with open(HERE / "pngsuite.tsv", "w") as table:
    for path in sorted(suite.glob("*.png")):
        values = samples(path)
        print(path.name, "x".join(map(str, values.shape)), hashlib.sha256(values.tobytes()).hexdigest()[:12],
              sep="\t", file=table)
