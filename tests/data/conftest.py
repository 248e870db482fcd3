"""Writers of small files. A picture is one flat grey, so that its value tells which one it is."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image


@pytest.fixture
def home():
    """The empty folder that OODLIB_DATA names."""
    return Path(os.environ["OODLIB_DATA"])


@pytest.fixture
def picture():
    def write(path, grey=128, size=(8, 8)):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size, grey).save(path, "PNG")  # lossless, whatever the suffix
        return path

    return write


@pytest.fixture
def pictures(picture):
    def write(root, greys):
        """`greys` maps each folder below `root` to the pictures in it."""
        for folder, values in greys.items():
            for grey in values:
                picture(root / folder / f"{grey:03}.png", grey)
        return root

    return write


@pytest.fixture
def tone():
    def write(path, hertz=440, *, rate=16_000, seconds=0.1, channels=1, subtype=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        wave = 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
        soundfile.write(path, np.tile(wave[:, None], channels), rate, subtype)
        return path

    return write


@pytest.fixture
def shard():
    def write(path, greys, labels=None, names=None, *, columns=("image", "label"), **others):
        """A Parquet file as the Hugging Face hub writes it."""
        import json

        import pyarrow as pa
        import pyarrow.parquet as pq

        rows = []
        for grey, name in zip(greys, others.pop("files", [None] * len(greys)), strict=True):
            Image.new("L", (8, 8), grey).save(encoded := io.BytesIO(), "PNG")
            rows.append({"bytes": encoded.getvalue(), "path": name})
        table = pa.table({columns[0]: rows} | ({columns[1]: labels} if labels else {}) | others)
        if names:
            info = {"info": {"features": {columns[1]: {"names": names, "_type": "ClassLabel"}}}}
            table = table.replace_schema_metadata({"huggingface": json.dumps(info)})
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, path)
        return path

    return write


@pytest.fixture
def seen():
    def describe(samples):
        """Each picture's grey and the name of its class."""
        greys = samples.inputs[:, 0, 0, 0].tolist()
        if samples.labels is None:
            return dict.fromkeys(greys)
        return {grey: samples.classes[y] for grey, y in zip(greys, samples.labels, strict=True)}

    return describe


@pytest.fixture
def payload(tmp_path):
    """An object that makes the folder `evidence` when it is unpickled."""

    class Payload:
        evidence = tmp_path / "it ran"

        def __reduce__(self):
            return os.mkdir, (str(self.evidence),)

    return Payload()
