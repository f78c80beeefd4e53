"""The fast preset: an epoch beside the same model in PyTorch, and assigning beside that and ONNX Runtime.
All contenders start from days in memory, and from the weights that Nephos trained."""
import json
import subprocess
import warnings

import h5py
import numpy as np
import onnxruntime
import torch

import fast_torch
import timing
from fast_torch import BATCH
from operations import keep_freed_memory

DAYS = 40  # as in fast.lua


def read(group):
    return {**group.attrs, **{name: read(entry) if isinstance(entry, h5py.Group) else torch.from_numpy(entry[()])
                              for name, entry in group.items()}}


def make_slices(bench):
    days, slices = bench.data / "network", bench.scratch / "slices.h5"
    if not days.exists():
        days = bench.scratch / "days"
        subprocess.run([bench.nephos, "ceilo", "synth", "-o", days, "--sites", "4", "--days", "50", "--quiet"],
                       check=True)
    files = sorted(days.glob("*.nc"))[::2 if bench.quick else 1]
    subprocess.run([bench.nephos, "ceilo", "slice", *files, "-o", slices, "--quiet"], check=True)
    return slices


def with_onnx(bench, assigner, example):
    path, options = bench.scratch / "assigner.onnx", onnxruntime.SessionOptions()
    torch.onnx.export(assigner, example, path, input_names=["levels"], dynamic_axes={"levels": {0: "slices"}},
                      dynamo=False)
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # PyTorch's threads make its input
    session = onnxruntime.InferenceSession(path, options)
    return lambda levels: [torch.from_numpy(output) for output in session.run(None, {"levels": levels.numpy()})]


def race_assigning(bench, words, stored, profiles, model):
    assigner, everything = fast_torch.Assigner(model, stored["familiar"]).eval(), torch.arange(len(stored["windows"]))
    peers = {"PyTorch": assigner,
             f"ONNX Runtime {onnxruntime.__version__}": with_onnx(bench, assigner, profiles(everything[:9]))}

    @torch.inference_mode()
    def assign(peer, batches):
        return [torch.cat(column) for column in zip(*(peer(profiles(rows)) for rows in batches))]

    for name, peer in peers.items():
        _, *results = assign(peer, everything.split(BATCH))
        for part, found in zip(["probabilities", "strangeness", "embeddings"], results):
            assert np.allclose(found, stored[part], atol=0.01), f"{name} gives other {part}"
    by_day = [rows for day in range(1, DAYS + 1) if len(rows := everything[stored["days"] == day])]
    for work, title, batches in (("assign", f"Assigning {len(everything):,} slices", everything.split(BATCH)),
                                 ("days", f"Assigning {DAYS} days, one at a time", by_day)):
        bench.compare(title, {
            "Nephos": lambda: bench.lua("fast.lua", work, *words),
            **{name: lambda peer=peer: timing.measure(lambda: assign(peer, batches)[2].sum().item(), 3, 1)
               for name, peer in peers.items()}}, tolerance=1e-3)


def run(bench):
    warnings.simplefilter("ignore")  # that exporting by tracing is deprecated
    keep_freed_memory()
    words = make_slices(bench), bench.scratch / "model", bench.scratch / "export.h5"
    first = bench.lua("fast.lua", "train", *words)
    with h5py.File(words[2]) as file:
        stored = read(file)
    settings, count = json.loads(stored["settings"]), len(stored["windows"])
    profiles = fast_torch.Profiles(stored["screened"], stored["windows"], settings["limits"])
    partners = torch.randint(count, (count, int(settings["neighbours"])))

    def new_model():
        return fast_torch.Clustering(stored["state"], settings["instance_temperature"])

    def train():
        model = new_model()
        loss = fast_torch.loss_of(model, profiles(torch.arange(2 * int(settings["batch"]))), settings).item()
        optimizer = torch.optim.Adam(model.parameters(), settings["learning_rate"], fused=True)
        return {**timing.measure(lambda: fast_torch.epoch(model, optimizer, profiles, partners, settings), 2, 1),
                "result": loss}

    runs = [first]
    bench.compare(f"An epoch of the fast preset on {count:,} slices, with augmentation", {
        "Nephos": lambda: runs.pop() if runs else bench.lua("fast.lua", "train", *words), "PyTorch": train},
        tolerance=1e-3)
    race_assigning(bench, words, stored, profiles, new_model())
