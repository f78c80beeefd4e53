"""scikit-image's partitions of generated images. spec/image/segment_spec.lua draws the same images."""
import hashlib

import numpy as np
import skimage
from skimage.segmentation import felzenszwalb

from common import save, uniform

# height, width, channels, side of a patch, scale, sigma, min_size
CASES = [(167, 1440, 3, 40, 1500, 2, 200), (60, 83, 1, 9, 100, 0.8, 20), (75, 50, 3, 7, 1, 0.8, 20),
         (31, 47, 4, 5, 300, 0, 0), (5, 90, 3, 4, 50, 3, 10), (200, 210, 3, 16, 40, 0.5, 50)]


def picture(seed, height, width, channels, side):
    patches = uniform(seed, (height // side + 1, width // side + 1, channels)).repeat(side, 0).repeat(side, 1)
    return 0.75 * patches[:height, :width] + 0.25 * uniform(seed + 100, (height, width, channels))


def described(labels):
    return {"count": int(labels.max()) + 1, "sha256": hashlib.sha256((labels + 1).astype("<i4").tobytes()).hexdigest()}


results = {"cases": np.array(CASES), "skimage": skimage.__version__}
for seed, case in enumerate(CASES, start=1):
    image = picture(seed, *case[:4])
    results[f"float64 {seed}"] = described(felzenszwalb(image, *case[4:]))
    results[f"uint16 {seed}"] = described(felzenszwalb((image * 65535).astype(np.uint16), *case[4:]))
    if case[5] > 0:  # without a blur, bytes give costs that tie, and scikit-image's order of ties is arbitrary
        results[f"uint8 {seed}"] = described(felzenszwalb((image * 255).astype(np.uint8), *case[4:]))
save("segments.h5", results)
