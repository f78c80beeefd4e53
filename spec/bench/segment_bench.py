"""Segmentation on one thread. It must give scikit-image's partition. OpenCV's is another, and is half the work:
it joins a pixel to four neighbours, not eight, in float32."""
import subprocess

import cv2
import h5py
import numpy as np
import skimage
from skimage.segmentation import felzenszwalb

import timing
from images_bench import photograph

SCIKIT_IMAGE = f"scikit-image {skimage.__version__}"


def compare(bench, title, images, settings, with_scikit_image=True, rounds=2):
    if not bench.wants(title):
        return
    source, result = bench.scratch / "images.h5", bench.scratch / "labels.h5"
    with h5py.File(source, "w") as file:
        file["images"] = images

    def peer(segment):
        measured = timing.measure(lambda: [segment(image) for image in images], 1)
        return {**measured, "seconds": [measured["seconds"][0] / len(images)]}

    scale, sigma, min_size = settings
    contenders = {"Nephos": lambda: bench.lua("segment.lua", source, result, *settings),
                  f"OpenCV contrib {cv2.__version__}": lambda: peer(
                      cv2.ximgproc.segmentation.createGraphSegmentation(sigma, scale, min_size).processImage)}
    if with_scikit_image:
        contenders[SCIKIT_IMAGE] = lambda: peer(lambda image: felzenszwalb(image, *settings))
    results = bench.compare(title, contenders, rounds)
    if with_scikit_image:
        with h5py.File(result) as file:
            differing = (file["labels"][:] - 1 != results[SCIKIT_IMAGE]["result"]).any((1, 2)).sum()
        print(f"  the same labels as scikit-image's on {len(images) - differing} of {len(images)}")
        assert differing == 0


def run(bench):
    days, kind = sorted((bench.data / "network").glob("*.nc"))[::30 if bench.quick else 10], "real"
    if not days:
        days, kind = [bench.scratch / "days"], "generated"
        subprocess.run([bench.nephos, "ceilo", "synth", "-o", days[0], "--days", "10", "--quiet"], check=True)
    pictures = bench.scratch / "pictures.h5"
    bench.lua("day_pictures.lua", pictures, *days)
    with h5py.File(pictures) as file:
        images = file["pictures"][:]
    compare(bench, f"Segmenting a {kind} day, 167 x 1440 x 3, mean of {len(images)}", images, (1500, 2, 200))
    compare(bench, "Segmenting a 512 x 512 photograph finely (scale 100, sigma 0.8)",
            skimage.data.astronaut()[None], (100, 0.8, 50))
    compare(bench, "Segmenting a 3000 x 4000 photograph", photograph(3000, 4000)[None], (1500, 2, 200),
            with_scikit_image=not bench.quick, rounds=1)
