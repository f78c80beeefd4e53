"""Resampling and augmentation, beside OpenCV, Pillow and PyTorch."""
import cv2
import numpy as np
import skimage
import torch
from PIL import Image

from operations import Operations, close


def photograph(height, width):
    """With a sensor's noise, as an enlargement alone would be smoother than any real picture."""
    enlarged = np.asarray(Image.fromarray(skimage.data.rocket()).resize((width, height)))
    return (enlarged + np.random.default_rng(1).normal(0, 2, enlarged.shape)).round().clip(0, 255).astype(np.uint8)


def with_torch(image, height, width):
    planes = image[None].permute(0, 3, 1, 2)
    return torch.nn.functional.interpolate(planes, (height, width), mode="bilinear", antialias=True)[0].permute(1, 2, 0)


def alike_inside(own, theirs):
    """Peers see nothing beyond a crop's edge, and round to bytes between their passes."""
    return close(0.01)(own[:, 2:-2, 2:-2], np.asarray(theirs)[:, 2:-2, 2:-2])


def run(bench):
    random = np.random.default_rng(1)
    lefts, widths = random.integers(0, 700, 64), random.integers(60, 700, 64)
    inputs = {"photo": photograph(1501, 2003), "floats": photograph(601, 803) / np.float32(255),
              "days": photograph(4 * 167, 1440).reshape(4, 167, 1440, 3),
              "boxes": np.array([[i % 4 + 1, left, left + width, 0, 167]
                                 for i, (left, width) in enumerate(zip(lefts, widths))], np.float64)}
    windows = [(int(day) - 1, slice(None), slice(int(left), int(right))) for day, left, right, _, _ in inputs["boxes"]]
    with Operations(bench, "Images", inputs, cv2=cv2, Image=Image, with_torch=with_torch, windows=windows,
                    picture=Image.fromarray(inputs["photo"])) as operations:
        operations.race("shrink 1501 x 2003 x 3 bytes to 211 x 283", "nephos.image.resize(photo, 211, 283)",
                        close(0.01), Pillow="np.asarray(picture.resize((283, 211), Image.BILINEAR))",
                        PyTorch="with_torch(photo, 211, 283)")
        operations.race("enlarge 601 x 803 x 3 floats to 907 x 1201", "nephos.image.resize(floats, 907, 1201)",
                        close(1e-3), OpenCV="cv2.resize(floats, (1201, 907))", PyTorch="with_torch(floats, 907, 1201)")
        for side in 47, 224:
            operations.race(f"crop 64 windows of days to {side} x {side} floats",
                            f"nephos.image.crop(days, boxes, {side}, {side})", alike_inside,
                            PyTorch=f"torch.stack([with_torch(days[at], {side}, {side}) for at in windows]).float()",
                            Pillow=f"np.array([Image.fromarray(days[at]).resize(({side}, {side}), Image.BILINEAR) "
                                   "for at in windows], np.float32)")
        operations.race("blur 601 x 803 x 3 floats, sigma 2", "nephos.image.blur(floats, 2)", close(1e-4),
                        OpenCV="cv2.GaussianBlur(floats, (17, 17), 2, borderType=cv2.BORDER_REFLECT)")
