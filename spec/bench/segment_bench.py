"""Segmentation on one thread, beside scikit-image, whose partition it must give."""
import subprocess
import time

import h5py
import numpy as np
import skimage
from skimage.segmentation import felzenszwalb


def compare(bench, title, images, settings):
    source, result = bench.scratch / "images.h5", bench.scratch / "labels.h5"
    with h5py.File(source, "w") as file:
        file["images"] = images

    def peer():
        began = time.perf_counter()
        labels = np.stack([felzenszwalb(image, *settings) for image in images])
        return {"seconds": [(time.perf_counter() - began) / len(images)], "labels": labels}

    name = f"scikit-image {skimage.__version__}"
    results = bench.compare(title, {"Nephos": lambda: bench.lua("segment.lua", source, result, *settings), name: peer})
    with h5py.File(result) as file:
        differing = (file["labels"][:] - 1 != results[name]["labels"]).any((1, 2)).sum()
    print(f"  the same labels on {len(images) - differing} of {len(images)}")
    assert differing == 0


def run(bench):
    days, kind = sorted((bench.data / "network").glob("*.nc"))[::10], "real"
    if not days:
        days, kind = [bench.scratch / "days"], "generated"
        subprocess.run([bench.nephos, "ceilo", "synth", "-o", days[0], "--days", "10", "--quiet"], check=True)
    pictures = bench.scratch / "pictures.h5"
    bench.lua("day_pictures.lua", pictures, *days)
    with h5py.File(pictures) as file:
        images = file["pictures"][:]
    compare(bench, f"Segmenting a {kind} day, 167 x 1440 x 3, mean of {len(images)}", images, (1500, 2, 200))
    compare(bench, "Segmenting 24 such days as one image, 2004 x 2880 x 3",
            np.hstack(np.split(np.vstack(images[:24]), 2))[None], (1500, 2, 200))
    compare(bench, "Segmenting a 512 x 512 photograph finely (scale 100, sigma 0.8)",
            skimage.data.astronaut()[None], (100, 0.8, 50))
