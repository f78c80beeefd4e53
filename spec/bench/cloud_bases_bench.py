"""The cloud that Nephos describes, beside the instruments' own cloud bases, profile by profile."""
import h5py
import netCDF4
import numpy as np

CLOUD_AT_4_TO_7_KM, CLOUD_BASE, CLOUD_DEPTH = 4, 6, 7  # columns of a minute's descriptors


def compare(bench, path):
    described = bench.scratch / f"{path.stem}.h5"
    slices = bench.lua("described_minutes.lua", path, described)
    with netCDF4.Dataset(path) as file, h5py.File(described) as days:
        instrument, theirs = file.instrument_type, file["cloud_base_height"][:].filled(np.nan)
        middles = file["time"][:] * 86400 - 150  # a stamp ends its five minutes
        ours = np.array([days[day][int(time % 86400 // 60)] if (day := str(int(time // 86400 * 86400))) in days
                         else np.full(12, np.nan) for time in middles])
    measured = np.isfinite(ours[:, CLOUD_DEPTH])
    high = np.nanmean(ours[measured, CLOUD_AT_4_TO_7_KM]), ((theirs >= 4000) & (theirs < 7000)).any(1)[measured].mean()
    ours, theirs = ours[measured, CLOUD_BASE], theirs[measured, 0]
    we, they = np.isfinite(ours), theirs >= 0
    errors = (ours - theirs)[we & they]
    bases = f"; base off by a median of {np.median(errors):+.0f} m, within 200 m in {np.mean(abs(errors) <= 200):.0%}" \
        if len(errors) else ""
    print(f"  {instrument:<9}{len(ours):4} profiles; slices {slices['screened']}, unscreened {slices['raw']}; cloudy "
          f"{we.mean():.0%} and {they.mean():.0%}, agreeing in {np.mean(we == they):.0%}; at 4-7 km {high[0]:.1%} and "
          f"{high[1]:.1%}{bases}", flush=True)


def run(bench):
    print("\nCloud as Nephos and the instrument see it")
    for path in sorted((bench.data / "ceilometer/eprofile_l2").glob("*.nc")):
        compare(bench, path)
