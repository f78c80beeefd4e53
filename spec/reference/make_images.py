"""Small image files with the pixels that Pillow reads from them, and scikit-image's SSIM and PSNR."""
import io

import numpy as np
from PIL import Image, ImageOps
from skimage.metrics import peak_signal_noise_ratio as psnr, structural_similarity as ssim

from common import save, uniform


def written(picture, kind, **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return np.frombuffer(stream.getvalue(), np.uint8)


def with_pixels(picture, kind, **options):
    data = written(picture, kind, **options)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    return {"bytes": data, "pixels": np.atleast_3d(upright.convert("L" if upright.mode == "L" else "RGB"))}


def turned(orientation, order):
    exif = Image.Exif()
    exif.endian, exif[0x112] = order, orientation
    return exif


def likeness(seed, shape):
    a = uniform(seed, shape)
    b = 0.7 * a + 0.3 * uniform(seed + 100, shape)
    as_bytes = (a * 255).astype(np.uint8), (b * 255).astype(np.uint8)
    values = [psnr(a, b, data_range=1), ssim(a, b, data_range=1, channel_axis=2), psnr(*as_bytes),
              ssim(*as_bytes, channel_axis=2), ssim(9 * a[..., 0], 9 * b[..., 0], data_range=9)]
    if shape[0] >= 11:
        values.append(ssim(a, b, data_range=1, channel_axis=2, gaussian_weights=True, use_sample_covariance=False))
    return np.array(values)


inks = Image.frombytes("CMYK", (4, 3), (uniform(1, (3, 4, 4)) * 200).astype(np.uint8)).resize((24, 17))
colour = inks.convert("RGB")
files = {"baseline": with_pixels(colour, "JPEG", quality=98),
         "progressive": with_pixels(colour, "JPEG", progressive=True),
         "restarts": with_pixels(colour, "JPEG", restart_marker_blocks=1),
         "grey": with_pixels(colour.convert("L"), "JPEG"), "CMYK": with_pixels(inks, "JPEG"),
         "two pictures": with_pixels(colour, "MPO", save_all=True, append_images=[colour.rotate(90)]),
         "turned JPEG": with_pixels(colour, "JPEG", exif=turned(6, "<"))}
# Adobe's marker ends with the colour transform. Under 2, the same samples are YCCK.
ycck = bytearray(files["CMYK"]["bytes"])
ycck[ycck.index(b"Adobe") + 11] = 2
files["YCCK"] = {"bytes": np.array(ycck), "pixels": np.array(Image.open(io.BytesIO(ycck)).convert("RGB"))}
for orientation in range(1, 9):
    files[f"PNG {orientation}"] = with_pixels(colour.resize((3, 2)), "PNG", exif=turned(orientation, ">"))
foreign = {name: written(colour, name.replace(" ", ""))[:32]
           for name in ("WebP", "GIF", "TIFF", "AVIF", "BMP", "PDF", "JPEG 2000")}
save("images.h5", {"files": files, "foreign": foreign, "likeness": {
    str(seed): likeness(seed, shape) for seed, shape in enumerate([(7, 11, 1), (40, 33, 3), (16, 50, 4)], start=1)}})
