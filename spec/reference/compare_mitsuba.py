"""Sets the ray marcher beside Mitsuba 3's path tracer on three clouds, and prints how they differ.

Usage: compare_mitsuba.py NEPHOS PICTURE.png [SAMPLES]
"""
import json
import pathlib
import subprocess
import sys
import tempfile
import time

import mitsuba as mi
import netCDF4
import numpy as np

mi.set_variant("scalar_rgb")

WIDTH, HEIGHT = 96, 72
FINER = 4  # Nephos renders this many times as fine, so that its pixels are averages as Mitsuba's are

# None of these was used to fit the renderer's weights.
CASES = {
    "side light": {"simulation": {"seed": 11}, "view": {}},
    "against the sun": {"simulation": {"seed": 12}, "view": {"sun_azimuth": 165, "sun_elevation": 28}},
    "young, from above": {"simulation": {"seed": 13, "steps": 105},
                          "view": {"azimuth": 70, "elevation": 35, "sun_azimuth": 20, "sun_elevation": 60}},
}


def coarsened(picture):
    return picture.reshape(HEIGHT, FINER, WIDTH, FINER, -1).mean(axis=(1, 3))


def run_nephos(nephos, case):
    view = {"width": WIDTH * FINER, "height": HEIGHT * FINER, "zoom": 1.4, **case["view"]}
    with tempfile.TemporaryDirectory() as folder:
        script = pathlib.Path(__file__).with_name("cloud_scene.lua")
        subprocess.run([nephos, "lua", script, f"{folder}/scene.nc", json.dumps({**case, "view": view})], check=True)
        with netCDF4.Dataset(f"{folder}/scene.nc") as file:
            return {**file.__dict__, **{name: np.array(values) for name, values in file.variables.items()}}


def mitsuba_scene(scene):
    transform = mi.ScalarTransform4f
    cloudy = np.argwhere(scene["extinction"] > 0)
    low, high = cloudy.min(axis=0) - 1, cloudy.max(axis=0) + 2
    extinction = scene["extinction"][tuple(map(slice, low, high))]
    corner, size = (low[::-1] * scene["cell_size"]).tolist(), ((high - low)[::-1] * scene["cell_size"]).tolist()
    box = transform().translate(corner).scale(size)
    sky = np.repeat(scene["sky"][:, None, :], 8, axis=1)
    return mi.load_dict({
        "type": "scene",
        "integrator": {"type": "volpath", "max_depth": -1, "rr_depth": 1000000},
        "sensor": {
            "type": "perspective", "fov": float(scene["field_of_view"]), "fov_axis": "y", "far_clip": 1e6,
            "to_world": transform().look_at(scene["eye"].tolist(), (scene["eye"] + 1000 * scene["forward"]).tolist(),
                                            scene["up"].tolist()),
            "film": {"type": "hdrfilm", "width": WIDTH, "height": HEIGHT, "rfilter": {"type": "box"}},
        },
        "sun": {"type": "directional", "direction": (-scene["to_sun"]).tolist(),
                "irradiance": {"type": "rgb", "value": scene["sun"].tolist()}},
        "sky": {"type": "envmap", "sampling_weight": 0.01,
                "bitmap": mi.Bitmap(sky), "to_world": transform().rotate([1, 0, 0], 90)},
        "cloud": {
            "type": "cube", "to_world": box.translate(0.5).scale(0.5), "bsdf": {"type": "null"},
            "interior": {
                "type": "heterogeneous", "albedo": 1.0, "phase": {"type": "hg", "g": 0.85},
                "sigma_t": {"type": "gridvolume", "to_world": box,
                            "grid": mi.VolumeGrid(np.ascontiguousarray(extinction[..., None]))},
            },
        },
    })


def rms(values):
    return np.sqrt(np.mean(values ** 2))


def main(nephos, picture, samples="256"):
    columns = []
    print("| Cloud | Mean radiance over Mitsuba's | RMS difference | of which Mitsuba's noise | Mitsuba's time |")
    for name, case in CASES.items():
        scene = run_nephos(nephos, case)
        loaded, began = mitsuba_scene(scene), time.perf_counter()
        halves = [np.array(mi.render(loaded, spp=int(samples) // 2, seed=seed)) for seed in (1, 2)]
        seconds = time.perf_counter() - began
        ours, theirs = coarsened(scene["radiance"]), (halves[0] + halves[1]) / 2
        cloud = coarsened(scene["transmittance"])[..., 0] < np.exp(-1)
        mean = theirs[cloud].mean()
        print(f"| {name} | {ours[cloud].mean() / mean:.2f} | {rms((ours - theirs)[cloud]) / mean:.0%} "
              f"| {rms((halves[0] - halves[1])[cloud]) / 2 / mean:.0%} | {seconds:.0f} s |", flush=True)
        columns.append(np.concatenate([ours, theirs]))
    developed = np.sqrt(np.tanh(np.concatenate(columns, axis=1))).repeat(2, axis=0).repeat(2, axis=1)
    mi.Bitmap((developed * 255 + 0.5).astype(np.uint8)).write(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
