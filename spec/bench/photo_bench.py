"""Reading a large JPEG beside Pillow, on one thread; and how well outlines and suns are found."""
import statistics

import numpy as np
import PIL
import skimage
from PIL import Image, ImageOps

from timing import measure


def with_pillow(path, side):
    def read():
        picture = Image.open(path)
        if side:
            picture.thumbnail((side, side), Image.Resampling.BILINEAR)  # which decodes at a reduced size
        ImageOps.exif_transpose(picture, in_place=True)
        np.asarray(picture)

    return measure(read, 3)


def run(bench):
    path, exif = bench.scratch / "large.jpg", Image.Exif()
    exif[0x112] = 6
    Image.fromarray(skimage.data.rocket()).resize((8688, 5792)).save(path, quality=92, exif=exif)
    for title, side in ("in full", None), ("at 512 pixels", 512):
        bench.compare(f"Reading a 50-megapixel JPEG upright, {title}", {
            "Nephos": lambda: bench.lua("photo.lua", "read", path, *filter(None, [side])),
            f"Pillow {PIL.__version__}": lambda: with_pillow(path, side)})

    errors = bench.lua("photo.lua", "suns")["errors"]
    print(f"\nThe sun's direction on {len(errors)} rendered clouds is off by a median of "
          f"{statistics.median(errors):.0f} degrees, and at most {max(errors):.0f}")
    if photographs := sorted((bench.data / "photos/outlined").glob("*.jpg")):
        found = bench.lua("photo.lua", "outlines", *photographs)
        print(f"\nFinding the cloud takes {statistics.median(found['seconds']):.2f} s. IoU with the given mask:")
        for photograph, overlap in zip(photographs, found["overlaps"]):
            print(f"  {photograph.stem:<12}{overlap:.3f}")
        print(f"  {'mean':<12}{statistics.mean(found['overlaps']):.3f}")
