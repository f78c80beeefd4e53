"""Sets the ray marcher beside Mitsuba 3's path tracer on three clouds, and prints how they differ.

Usage: compare_mitsuba.py NEPHOS PICTURE.png [SAMPLES]
It needs mitsuba and netCDF4 from PyPI, and takes several minutes.
"""
import json
import pathlib
import subprocess
import sys
import tempfile

import mitsuba as mi
import netCDF4
import numpy as np

mi.set_variant("scalar_rgb")

WIDTH, HEIGHT = 96, 72
BLOCK = 6  # pixels a side over which the pictures are averaged before they are compared, to tame the noise
FINER = 4  # Nephos renders this many times as fine, so that its pixels are averages as Mitsuba's are

# None of these was used to fit the renderer's weights. Mitsuba's time grows with the square of the optical depth.
CASES = {
    "side light": {"simulation": {"seed": 11}, "view": {"droplet_radius": 20}},
    "against the sun": {"simulation": {"seed": 12},
                        "view": {"sun_azimuth": 165, "sun_elevation": 28, "droplet_radius": 20}},
    "young, from above": {"simulation": {"seed": 13, "steps": 110},
                          "view": {"azimuth": 70, "elevation": 35, "sun_azimuth": 20, "sun_elevation": 60}},
}


def coarsened(picture, by):
    return picture.reshape(picture.shape[0] // by, by, picture.shape[1] // by, by, -1).mean(axis=(1, 3))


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


def main(nephos, picture, samples="96"):
    columns = []
    print("| Cloud | Mean radiance over Mitsuba's | RMS difference | Mitsuba's own noise |")
    for name, case in CASES.items():
        scene = run_nephos(nephos, case)
        loaded = mitsuba_scene(scene)
        halves = [np.array(mi.render(loaded, spp=int(samples) // 2, seed=seed)) for seed in (1, 2)]
        ours, theirs = coarsened(scene["radiance"], FINER), (halves[0] + halves[1]) / 2
        cloud = coarsened(scene["transmittance"], FINER * BLOCK)[..., 0] < np.exp(-1)
        mean, own_mean, difference, noise = (
            coarsened(values, BLOCK)[cloud] for values in (theirs, ours, ours - theirs, (halves[0] - halves[1]) / 2))
        print(f"| {name} | {own_mean.mean() / mean.mean():.2f} | {rms(difference) / rms(mean):.0%} "
              f"| {rms(noise) / rms(mean):.0%} |", flush=True)
        columns.append(np.concatenate([ours, theirs]))
    developed = np.sqrt(np.tanh(np.concatenate(columns, axis=1))).repeat(2, axis=0).repeat(2, axis=1)
    mi.Bitmap((developed * 255 + 0.5).astype(np.uint8)).write(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
