"""`Samples`, the one form that data takes in the library, and the checks on raw inputs."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from oodlib.arguments import validate

Array = Tensor | np.ndarray
Kind = Literal["images", "sounds", "vectors"]
Split = Literal["train", "validation", "test"]


def as_tensor(x: object, name: str = "x") -> Tensor:
    """A tensor from a tensor, an array or nested lists of numbers."""
    if isinstance(x, Tensor):
        return x
    if isinstance(x, Samples | Dataset | DataLoader):
        raise ValueError(
            f"{name} must be a tensor or an array here. Of Samples, pass samples.inputs; "
            "of a DataLoader, pass each batch."
        )
    try:
        return torch.from_numpy(np.require(x, requirements=["C", "W"]))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a tensor or an array of numbers ({error}).") from error


def columns_of(x: object) -> tuple[str, ...] | None:
    """The names of the columns of a DataFrame, or of `Samples` that were made from one."""
    columns = getattr(x, "columns", None)
    return None if columns is None else tuple(map(str, columns))


def as_inputs(
    x: "Array | Samples", name: str = "x", columns: Sequence[str] | None = None
) -> Tensor:
    """Check a batch of inputs: N x D vectors, or N x C x H x W images as uint8 or in [0, 1].

    If its columns have names, they are put in the order of any `columns`.
    """
    own = columns_of(x)
    x = x.inputs if isinstance(x, Samples) else as_tensor(x, name)
    if own and columns and own != tuple(columns):
        if sorted(own) != sorted(set(columns)):
            raise ValueError(f"{name} has the columns {own}, but needs {tuple(columns)}.")
        x = x[:, [own.index(column) for column in columns]]
    shape = tuple(x.shape)
    if x.ndim not in (2, 4):
        raise ValueError(
            f"{name} must be N x C x H x W images or N x D vectors; got shape {shape}. "
            "For a single input, use x[None]."
        )
    if x.numel() == 0:
        raise ValueError(f"{name} is empty: its shape is {shape}.")
    if x.ndim == 4 and shape[1] > 4 and shape[3] in (1, 3, 4):
        raise ValueError(f"{name} has shape {shape}; channels go first: x.permute(0, 3, 1, 2).")
    if x.ndim == 4 and x.dtype == torch.uint8:
        return x
    if x.ndim == 4 and not x.is_floating_point():
        raise ValueError(f"Images must be uint8, or floats in [0, 1]; {name} is {x.dtype}.")
    low, high = x.detach().aminmax()
    if not (low.isfinite() and high.isfinite()):
        raise ValueError(f"{name} contains NaN or infinity.")
    if x.ndim == 4 and (low < -1e-5 or high > 1 + 1e-5):
        raise ValueError(
            f"Float images must lie in [0, 1], but {name} spans [{low:.3g}, {high:.3g}]. "
            "Do not normalise them: models do that inside (see models.wrap)."
        )
    return x.float()


def as_labels(y: object, count: int, name: str = "labels") -> Tensor:
    """Check that `y` holds `count` class indices, and return them as int64."""
    y = as_tensor(y, name)
    if y.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), one per input; got {tuple(y.shape)}.")
    if (y != y.long()).any() or (y.long() < 0).any():
        raise ValueError(f"{name} must be class indices: whole numbers from 0 up.")
    return y.long()


def to_float(x: Tensor) -> Tensor:
    """Inputs as a model takes them: uint8 images become floats in [0, 1]."""
    return x / 255 if x.dtype == torch.uint8 else x


def to_grey(x: Tensor) -> Tensor:
    """N x 3 x H x W images as N x 1 x H x W, with the weights of ITU-R 601, as Pillow has them."""
    red, green, blue = x.split(1, dim=1)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    return grey.round().byte() if x.dtype == torch.uint8 else grey


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Inputs, and what is known about them. Index it like a tensor to get a subset.

    Attributes:
        inputs: N x 3 x H x W uint8 images, or N x D float vectors.
        labels: N indices into `classes`, or None for unlabelled data.
        classes: The class names; by default, the labels written out.
        groups: N integers, or None. Samples that share one (frames of one traffic sign, say)
            are never put on different sides of a split.
        mirror: Whether a mirrored image keeps its class, so that training may mirror it.
        columns: The names of a vector's values. A DataFrame brings its own.
        preprocessing: For loaded samples, how a file became an input, as a detector keeps it.
    """

    inputs: Tensor
    labels: Tensor | None = None
    classes: tuple[str, ...] = ()
    groups: Tensor | None = None
    mirror: bool = False
    columns: tuple[str, ...] | None = None
    preprocessing: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        inputs = as_inputs(self.inputs, "inputs").detach()
        classes = tuple(map(str, self.classes))
        columns = columns_of(self.inputs) or self.columns
        checked: dict[str, object] = {"inputs": inputs, "classes": classes, "columns": columns}
        if self.labels is not None:
            labels = as_labels(self.labels, len(inputs))
            largest = int(labels.max())
            if classes and largest >= len(classes):
                raise ValueError(f"There is a label {largest}, but only {len(classes)} classes.")
            checked["labels"] = labels
            checked["classes"] = classes or tuple(map(str, range(largest + 1)))
        if self.groups is not None:
            checked["groups"] = as_labels(self.groups, len(inputs), "groups")
        vars(self).update(checked)  # plain assignment is barred: we are frozen

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        shape = " x ".join(map(str, self.inputs.shape[1:]))
        return f"Samples({len(self):,} of {shape}, {len(self.classes)} classes)"

    def __getitem__(self, index: slice | Array | list[int]) -> "Samples":
        if isinstance(index, int):
            index = [index]
        return replace(
            self,
            inputs=self.inputs[index],
            labels=None if self.labels is None else self.labels[index],
            groups=None if self.groups is None else self.groups[index],
        )

    def draw(self, count: int, *, seed: int = 0) -> "Samples":
        """Up to `count` samples, at random and without replacement."""
        order = np.random.default_rng(seed).permutation(len(self))
        return self[order[: validate.whole("count", count)]]

    def hold_out(self, count: int, *, seed: int = 0) -> tuple["Samples", "Samples"]:
        """Split into the rest and `count` held-out samples (more, to finish a group).

        Each class is held out in proportion to its size, and keeps at least one group.
        """
        validate.whole("count", count)
        groups = np.arange(len(self)) if self.groups is None else self.groups.cpu().numpy()
        _, first_members, group_of, sizes = np.unique(
            groups, return_index=True, return_inverse=True, return_counts=True
        )
        labels = np.zeros(len(self)) if self.labels is None else self.labels.cpu().numpy()
        group_labels = labels[first_members]

        order = _holding_order(group_labels, seed)
        if sizes[order].sum() < count:
            raise ValueError(
                f"Cannot hold out {count} of {len(self)} samples: there are too few, "
                f"in {len(np.unique(group_labels))} classes and {len(sizes)} independent groups."
            )
        groups_needed = np.searchsorted(sizes[order].cumsum(), count) + 1
        held = np.isin(group_of, order[:groups_needed])
        return self[~held], self[held]

    def without(self, classes: Collection[str]) -> "Samples":
        """The samples that belong to none of the named classes. Labels keep their meaning."""
        dropped = [index for index, name in enumerate(self.classes) if name in classes]
        if self.labels is None or not dropped:
            return self
        kept = ~torch.isin(self.labels, self.labels.new_tensor(dropped))
        if not kept.any():
            raise ValueError(f"Nothing is left without the classes {', '.join(sorted(classes))}.")
        return self[kept]

    def fingerprint(self) -> str:
        """A hash of the content, which changes when any pixel, label or group does."""
        digest = hashlib.sha256(repr((self.classes, self.mirror)).encode())
        for tensor in (self.inputs, self.labels, self.groups):
            if tensor is not None:
                digest.update(repr((tuple(tensor.shape), tensor.dtype)).encode())
                digest.update(tensor.cpu().contiguous().numpy().data)
        return digest.hexdigest()[:16]


def _holding_order(group_labels: np.ndarray, seed: int) -> np.ndarray:
    """The groups that may be held out, in an order that takes from each class in proportion.

    Each class's groups are shuffled and spread evenly over (0, 1), and the order runs from 0 up.
    The last group of each class is left out of it.
    """
    rng = np.random.default_rng(seed)
    position = np.empty(len(group_labels))
    for label in np.unique(group_labels):
        members = rng.permutation(np.flatnonzero(group_labels == label))
        position[members] = (np.arange(len(members)) + 0.5) / len(members)
        position[members[-1]] = np.inf
    order = np.argsort(position, kind="stable")
    return order[np.isfinite(position[order])]


def labels_of(samples: Samples) -> Tensor:
    """The labels of samples that must have them."""
    if samples.labels is None:
        raise ValueError("These samples have no labels. Put each class in a folder of its own.")
    return samples.labels
