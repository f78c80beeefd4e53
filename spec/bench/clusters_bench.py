"""The quality of the default clusters on instruments left out of training, and what is called unknown."""
import csv
import shutil
from datetime import datetime

import netCDF4
import numpy as np

LIMITS, FOLDS = ("--limits", "1e-7,1e-5"), 4
MEASURES = "weather", "station", "hour", "duration"


def ceilo(bench, *words):
    return bench.call(bench.nephos, "ceilo", *words, "--quiet", "--json")


def show(title, results):
    print(f"  {title}")
    for rows in zip(*(result["rows"] for result in results)):
        means = (f"{name} {np.mean([row.get(name, np.nan) for row in rows]):.3f}" for name in MEASURES)
        print(f"    {rows[0]['method']:<44}{', '.join(means)}")
    for name in "lead", "agreement":
        if values := [result[name] for result in results if name in result]:
            print(f"    {name} {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")
    unknown = sum(result["unknown_slices"] for result in results) / sum(result["slices"] for result in results)
    print(f"    the model's weather by run {[round(result['rows'][0]['weather'], 3) for result in results]}, "
          f"station {[round(result['rows'][0].get('station', 0), 3) for result in results]}; unknown {unknown:.1%}",
          flush=True)


def scaled_copies(paths, folder, factor):
    folder.mkdir()
    for path in paths:
        with netCDF4.Dataset(shutil.copyfile(path, folder / path.name), "a") as file:
            beta = file["attenuated_backscatter_0"]
            beta.scale_factor, beta.add_offset = factor * beta.scale_factor, factor * getattr(beta, "add_offset", 0)
    return folder


def real_days(bench):
    paths = sorted((bench.data / "network").glob("*.nc"))
    instruments = sorted({path.name[:-11] for path in paths})
    fold_of = dict(zip(instruments, np.random.RandomState(0).permutation(len(instruments)) % FOLDS))
    usual, longer = [], []
    for fold in range(1 if bench.quick else FOLDS):
        (folder := bench.scratch / str(fold)).mkdir()
        left_out = [path for path in paths if fold_of[path.name[:-11]] == fold]
        ceilo(bench, "slice", *sorted(set(paths) - set(left_out)), *LIMITS, "-o", folder / "train.h5")
        ceilo(bench, "slice", *left_out, *LIMITS, "-o", folder / "test.h5")
        for seed in "0", "1":
            epochs = ceilo(bench, "train", folder / "train.h5", "--seed", seed, "-o", folder / seed)["epochs"]
        for seed, other in ("0", "1"), ("1", "0"):
            usual.append(ceilo(bench, "evaluate", folder / seed, folder / "test.h5", "--against", folder / other))
        ceilo(bench, "train", folder / "train.h5", "--epochs", 4 * epochs, "-o", folder / "0")
        longer.append(ceilo(bench, "evaluate", folder / "0", folder / "test.h5"))
    show(f"A quarter of the instruments left out; folds: {len(longer)}, each with two seeds", usual)
    show("The first seed, with four times the epochs", longer)
    strong = ceilo(bench, "evaluate", folder / "1", scaled_copies(left_out[::3], bench.scratch / "strong", 100))
    print(f"  With backscatter scaled by 100, unknown: {strong['unknown_slices'] / strong['slices']:.1%}", flush=True)


def true_kind(days, row):
    """The kind of weather that fills nine tenths of a slice, if any does."""
    start, end = (datetime.fromisoformat(row[name]).timestamp() / 86400 for name in ("start", "end"))
    with netCDF4.Dataset(days / f"L2_{row['station'][:-2]}_A{row['start'][:10].replace('-', '')}.nc") as file:
        weather = file["true_weather"]
        codes = weather[:][(file["time"][:] > start + 1e-6) & (file["start_time"][:] < end - 1e-6)]
        counts = np.bincount(codes)
        return weather.flag_meanings.split()[counts.argmax() - 1] if counts.max() >= 0.9 * len(codes) else None


def generated_days(bench):
    days, slices = bench.scratch / "days", bench.scratch / "days.h5"
    ceilo(bench, "synth", "-o", days, "--seed", 9)
    ceilo(bench, "slice", days, "-o", slices)
    month = bench.scratch / "month"
    ceilo(bench, "synth", "-o", month, "--sites", 1, "--days", 30)
    ceilo(bench, "run", month, "-o", month / "out")
    show("Trained on one generated station's 30 days", [ceilo(bench, "evaluate", month / "out", slices)])
    for kind in ["fog"] if bench.quick else ["fog", "rain", "high_cloud"]:
        folder = bench.scratch / kind
        ceilo(bench, "synth", "-o", folder, "--without", kind, "--season", "none")
        ceilo(bench, "run", folder, "-o", folder / "out")
        ceilo(bench, "assign", folder / "out", slices, "-o", folder / "new.csv")
        with open(folder / "new.csv") as file:
            rows = [(true_kind(days, row), row["name"] == "unknown") for row in csv.DictReader(file)]
        print(f"  Trained without {kind}, unknown: {np.mean([unknown for true, unknown in rows if true == kind]):.0%} "
              f"of its slices, {np.mean([unknown for true, unknown in rows if true not in (kind, None)]):.1%} of the "
              "other kinds'", flush=True)


def run(bench):
    print("\nThe quality of clusters")
    if (bench.data / "network").exists():
        real_days(bench)
    generated_days(bench)
