"""The cloud that Nephos describes, beside the instruments' own cloud bases, profile by profile."""
import h5py
import netCDF4
import numpy as np

CLOUD_BASE, CLOUD_DEPTH = 6, 7  # columns of a minute's descriptors


def compare(bench, path):
    described = bench.scratch / f"{path.stem}.h5"
    slices = bench.lua("described_minutes.lua", path, described)
    with netCDF4.Dataset(path) as file, h5py.File(described) as days:
        instrument, theirs = file.instrument_type, file["cloud_base_height"][:, 0].filled(np.nan)
        middles = file["time"][:] * 86400 - 150  # a stamp ends its five minutes
        ours = np.array([days[day][int(time % 86400 // 60)] if (day := str(int(time // 86400 * 86400))) in days
                         else np.full(12, np.nan) for time in middles])
    measured = np.isfinite(ours[:, CLOUD_DEPTH])
    ours, theirs = ours[measured, CLOUD_BASE], theirs[measured]
    we, they = np.isfinite(ours), theirs >= 0
    errors = (ours - theirs)[we & they]
    high = [np.mean((bases >= 4000) & (bases < 7000)) for bases in (ours, theirs)]
    print(f"  {instrument:<8}{len(ours):5} profiles; cloudy {we.mean():4.0%} and {they.mean():4.0%}, agreeing in "
          f"{np.mean(we == they):4.0%}; base at 4-7 km {high[0]:5.1%} and {high[1]:5.1%}; base off by a median of "
          f"{np.median(errors):+5.0f} m, within 200 m in {np.mean(abs(errors) <= 200):4.0%}; "
          f"slices {slices['screened']}, unscreened {slices['raw']}", flush=True)


def run(bench):
    print("\nCloud as Nephos and the instrument see it")
    for path in sorted((bench.data / "ceilometer/eprofile_l2").glob("*.nc")):
        compare(bench, path)
