"""A named set gives the same samples, whichever files hold it."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from oodlib import data

PIXELS = np.random.default_rng(0).integers(256, size=(40, 28, 28), dtype=np.uint8)
LABELS = np.arange(40, dtype=np.uint8) % 10
ROWS = {"train": [*range(30), 3, 35], "test": [*range(30, 40)]}  # a repeat, and a test image


def as_its_makers_have_it(folder):
    folder.mkdir()
    for split, prefix in {"train": "train", "test": "t10k"}.items():
        for name, values in {"images-idx3": PIXELS, "labels-idx1": LABELS}.items():
            values = values[ROWS[split]]
            header = bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes()
            content = gzip.compress(header + values.tobytes())
            (folder / f"{prefix}-{name}-ubyte.gz").write_bytes(content)


def as_png_files(folder):
    for row in range(40):
        place = folder / ("train" if row < 30 else "test") / str(LABELS[row])
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(PIXELS[row]).save(place / f"{99 - row}.png")


@pytest.mark.parametrize("options", [{}, {"size": 9, "resize": "aliased"}])
def test_the_makers_files_and_a_copy_give_the_same_task(options, tmp_path, monkeypatch):
    tasks = []
    for write in (as_its_makers_have_it, as_png_files):
        (folder := tmp_path / write.__name__).mkdir()
        monkeypatch.setenv("OODLIB_DATA", str(folder))
        write(folder / "mnist")
        tasks.append(data.task("mnist", **options))
    for split, count in {"train": 27, "validation": 3, "test": 10}.items():
        first, second = (getattr(task, split) for task in tasks)
        assert len(first) == count and first.fingerprint() == second.fingerprint()


def test_a_row_is_the_same_picture_at_every_size_and_keeps_its_label():
    as_png_files(Path(os.environ["OODLIB_DATA"], "mnist"))
    whole, small = (data.load("mnist", "train", size=size) for size in (28, 7))
    rows = [np.flatnonzero((x[0].numpy() == PIXELS).all((1, 2)))[0] for x in whole.inputs]
    assert sorted(rows) == list(range(30)) != rows
    assert whole.labels.tolist() == LABELS[rows].tolist()
    shrunk = [Image.fromarray(PIXELS[row]).resize((7, 7), Image.BILINEAR) for row in rows]
    assert torch.equal(small.inputs[:, 0], torch.tensor(np.stack(shrunk)))
