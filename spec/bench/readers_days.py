"""Whole days as instruments write them: the weather of an E-PROFILE L2 day, with noise at the full resolution."""
import binascii
import time

import netCDF4
import numpy as np

MIDNIGHT, FROM_1904 = 1719792000, 2082844800


def backscatter(source, seconds, ranges, noise_at_10_km):
    with netCDF4.Dataset(source) as file:
        coarse = np.nan_to_num(file["attenuated_backscatter_0"][:].filled(0)) * 1e-6
        heights = file["altitude"][:] - file["station_altitude"][:]
    rows = np.minimum(seconds * len(coarse) // 86400, len(coarse) - 1)
    beta = coarse[rows][:, np.minimum(np.searchsorted(heights, ranges), len(heights) - 1)]
    return beta + np.random.default_rng(0).normal(size=beta.shape) * noise_at_10_km * (ranges / 1e4) ** 2


def write_cl51(source, path, step=16):
    seconds = np.arange(step, 86400, step)
    counts = np.round(backscatter(source, seconds, 10 * np.arange(1540) + 5, 2e-6) * 1e8).astype(np.int32)
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)
    with open(path, "wb") as file:
        for second, profile in zip(seconds, counts):
            message = (b"CL010326\x02\r\n10 01370 ///// ///// 00000000C080\r\n"
                       b"  1 0038  7 0088  0 ////  0 ////  0 ////\r\n"
                       b"00100 10 1540 101 +26 100 01 0005 L0032HN15 256\r\n"
                       + digits[profile[:, None] >> np.arange(16, -1, -4) & 15].tobytes() + b"\r\n\x03")
            stamp = time.strftime("-%Y-%m-%d %H:%M:%S", time.gmtime(MIDNIGHT + second)).encode()
            file.write(b"%s\r\n\x01%s%04x\x04\r\n\r\n" % (stamp, message, binascii.crc_hqx(message, 0xFFFF) ^ 0xFFFF))
    return len(seconds)


def write_chm15k(source, path, step=15):
    seconds, ranges = np.arange(step, 86401, step), 14.985 * np.arange(1, 1025)
    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.setncatts({"title": "CHM15k Nimbus", "device_name": "CHM000001", "location": "Bench",
                        "software_version": "17.05.1 2.13 1.040 0"})
        for name, size in {"time": None, "range": 1024, "range_hr": 32}.items():
            file.createDimension(name, size)
        variables = [("time", "f8", ("time",), "seconds since 1904-01-01 00:00:00.000 00:00",
                      seconds + MIDNIGHT + FROM_1904),
                     ("range", "f4", ("range",), "m", ranges), ("zenith", "f4", (), "degree", 0),
                     ("average_time", "i4", ("time",), "ms", np.full(len(seconds), 1000 * step)),
                     ("beta_raw", "f4", ("time", "range"), "", backscatter(source, seconds, ranges, 1e-6) / 3e-12),
                     ("beta_raw_hr", "f4", ("time", "range_hr"), "", np.zeros((len(seconds), 32)))]
        for name, kind, dimensions, units, _ in variables:
            file.createVariable(name, kind, dimensions).units = units
        for name, *_, values in variables:
            file[name][...] = values
    return len(seconds)
