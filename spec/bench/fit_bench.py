"""Fits each outlined photograph with its mask, replays it at twice the size, and runs both baselines.
FIT_SECONDS and FIT_MODEL give those options, and FIT_FOLDER keeps the fits."""
import os
import statistics
from pathlib import Path


def run(bench):
    seconds, model = os.environ.get("FIT_SECONDS", "120"), os.environ.get("FIT_MODEL")
    kept = Path(os.environ.get("FIT_FOLDER", bench.scratch))
    search = ["--seconds", seconds] + (["--model", model] if model else [])
    columns = ["fit", "doubled", "ellipse", "feedback", "shape", "count", "seconds"]
    print(f"\nIoU with the given mask, in {seconds} s\n  {'':10}" + "".join(f"{name:>10}" for name in columns))
    rows = []
    for photo in sorted((bench.data / "photos/outlined").glob("*.jpg")):
        mask = photo.with_suffix(".mask.png")

        def fit(folder, *options):
            return bench.call(bench.nephos, "cloud", "fit", photo, "--mask", mask, "-o", folder, "--force",
                              "--quiet", "--json", *options)

        found = fit(kept / photo.stem, *search)
        doubled = bench.lua("fit_replay.lua", kept / photo.stem / "controls.nc", mask)
        baselines = [fit(bench.scratch / method, "--method", method, "--duration", 0)["iou"]
                     for method in ("feedback", "shape")]
        rows.append([found["iou"], doubled["iou"], found["half_ellipse_iou"], *baselines, found["evaluations"],
                     found["seconds"]])
        print(f"  {photo.stem:10}" + "".join(f"{value:10.3f}" for value in rows[-1]), flush=True)
    if rows:
        print(f"  {'mean':10}" + "".join(f"{statistics.mean(column):10.3f}" for column in zip(*rows)))
