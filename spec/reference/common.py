"""What the reference scripts share. Large inputs are drawn again by the specs, so only results are stored."""
from pathlib import Path

import h5py
import numpy as np

HERE = Path(__file__).parent
MASK = (1 << 64) - 1


def splitmix(key, counters):
    with np.errstate(over="ignore"):
        z = np.uint64(key) + (np.asarray(counters, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


def uniform(seed, shape):
    """The values of nephos.random.stream(seed):rand(shape), as float64."""
    key = splitmix(splitmix(seed & MASK, 0), 0)
    return (splitmix(key, np.arange(np.prod(shape))) >> np.uint64(40)).reshape(shape) / 2.0**24


def save(name, tree):
    def put(group, values):
        for key, value in values.items():
            if isinstance(value, dict):
                put(group.create_group(key), value)
            elif isinstance(value, (int, float, str)):
                group.attrs[key] = value
            else:
                group.create_dataset(key, data=value.detach().numpy() if hasattr(value, "detach") else value,
                                     track_times=False)

    with h5py.File(HERE / name, "w", libver=("v108", "v108")) as file:
        put(file, tree)
