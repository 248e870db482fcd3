"""Parquet files in Hugging Face's layout: ``<split>-00000-of-00001.parquet``."""

import io
import json
from pathlib import Path

import numpy as np
import torch

from oodlib.data import images
from oodlib.data.folders import SPLIT_NAMES
from oodlib.data.samples import Samples


def splits(folder: Path) -> dict[str, list[Path]]:
    """The shards of each split, or nothing if `folder` has no such files."""
    found: dict[str, list[Path]] = {}
    for file in sorted(folder.glob("*.parquet")):
        if split := SPLIT_NAMES.get(file.stem.split("-")[0]):
            found.setdefault(split, []).append(file)
    return found


def read(files: list[Path], size: int, *, group_fields: int = 0) -> Samples:
    """Read the shards of one split.

    With `group_fields`, rows whose file names share that many leading fields (separated by
    underscores) form one group.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    inputs, labels, names, classes = [], [], [], []
    for file in files:
        try:
            table = pq.read_table(file)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"Cannot read {file}: {error}") from error
        if "image" not in table.column_names:
            raise ValueError(f"{file} has no 'image' column, only {table.column_names}.")
        for row, image in enumerate(table["image"].to_pylist()):
            inputs.append(images.decode(io.BytesIO(image["bytes"]), size, f"{row} of {file}"))
            names.append(image["path"])
        if "label" in table.column_names:
            labels += table["label"].to_pylist()
            info = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
            classes = info.get("info", {}).get("features", {}).get("label", {}).get("names", [])
    groups = None
    if group_fields:
        keys = ["_".join(name.split("_")[:group_fields]) for name in names]
        groups = torch.from_numpy(np.unique(keys, return_inverse=True)[1])
    pixels = torch.from_numpy(np.stack(inputs))
    return Samples(pixels, torch.tensor(labels) if labels else None, tuple(classes), groups)
