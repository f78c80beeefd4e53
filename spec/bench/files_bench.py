"""Pictures, arrays and checkpoints, in and out. Nephos's files appear whole or not at all, so its peers' do too."""
import os

import cv2
import h5py
import numpy as np
import safetensors.numpy
import torch
from PIL import Image

from images_bench import photograph
from operations import Operations, close


def safely(path, write):
    write(partial := path.replace("/out", "/partial"))
    with open(partial, "rb") as file:
        os.fsync(file.fileno())
    os.replace(partial, path)
    return 1


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def read_hdf5(path):
    with h5py.File(path) as file:
        return {name: dataset[()] for name, dataset in file.items()}


def pictures(bench, operations, photo):
    for ending in "png", "jpg":
        Image.fromarray(photo).save(path := f"{bench.scratch}/in.{ending}")
        operations.race(f"read 751 x 1003 x 3, {ending}", f"nephos.image.read('{path}')", close(0.02),
                        Pillow=f"np.asarray(Image.open('{path}'))",
                        OpenCV=f"cv2.imread('{path}', cv2.IMREAD_COLOR_RGB)")
    path, theirs = f"{bench.scratch}/own.png", f"{bench.scratch}/out.png"

    def same_and_as_small(*_):
        return (np.array_equal(Image.open(path), Image.open(theirs))
                and os.path.getsize(path) < 1.1 * os.path.getsize(theirs))

    operations.race("write 751 x 1003 x 3, png", f"nephos.image.write('{path}', photo)", same_and_as_small,
                    Pillow=f"safely('{theirs}', lambda to: Image.fromarray(photo).save(to, compress_level=1))",
                    OpenCV=f"safely('{theirs}', lambda to: cv2.imwrite(to, cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)))")


def arrays(bench, operations, title, count, rows):
    state = {f"w{i}": operations.arrays["weights"][:rows + i] for i in range(count)}
    operations.ask(f"state = {{}} for i = 0, {count - 1} do state['w' .. i] = weights:slice(1, 1, {rows} + i) end")
    operations.arrays["state"] = state
    operations.tensors["state"] = {name: torch.from_numpy(array.copy()) for name, array in state.items()}
    source, path = f"{bench.scratch}/in", f"{bench.scratch}/out"
    write_hdf5(f"{source}.h5", state)
    safetensors.numpy.save_file(state, f"{source}.safetensors")
    torch.save(operations.tensors["state"], f"{source}.pt")

    def written(*_):
        return all(np.array_equal(array, state[name]) for name, array in read_hdf5(f"{path}.h5").items())

    operations.race(f"write {title}, HDF5", f"nephos.hdf5.write('{path}.h5', state)", written,
                    h5py=f"safely('{path}.hdf', lambda to: write_hdf5(to, state))",
                    PyTorch=f"safely('{path}.pt', lambda to: torch.save(state, to))")
    operations.race(f"read {title}, HDF5", f"nephos.hdf5.read('{source}.h5').w0",
                    h5py=f"read_hdf5('{source}.h5')['w0']", PyTorch=f"torch.load('{source}.pt')['w0']")
    operations.race(f"read {title}, safetensors", f"nephos.safetensors.read('{source}.safetensors').w0",
                    safetensors=f"safetensors.numpy.load_file('{source}.safetensors')['w0']")


def run(bench):
    inputs = {"photo": photograph(751, 1003), "weights": np.random.default_rng(1).random((30_011, 101), np.float32)}
    with Operations(bench, "Files", inputs, cv2=cv2, Image=Image, safetensors=safetensors, safely=safely,
                    write_hdf5=write_hdf5, read_hdf5=read_hdf5) as operations:
        pictures(bench, operations, inputs["photo"])
        arrays(bench, operations, "one array of 12 MB", 1, 30_011)
        arrays(bench, operations, "a checkpoint of 180 arrays, 8 MB", 180, 23)
