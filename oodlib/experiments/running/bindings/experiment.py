"""What an experiment is: some parts, each of which is one or more calls of a table function."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial

import pandas as pd
from torch import Tensor

from oodlib import data
from oodlib.detectors import methods
from oodlib.experiments.running.lab import Lab

#: A table function with all of its arguments, not called yet.
Call = partial[pd.DataFrame]


@dataclass(frozen=True)
class Part:
    """A piece of an experiment that needs no other, so that any machine can compute it.

    Attributes:
        outliers: The one candidate that it is about; "" for the vanilla network.
        method: The one detector that it is about, if any.
        training_share: The budget of adversarial training, as a share of `epsilon`.
        columns: Columns to put in front of its rows.
    """

    outliers: str = ""
    method: methods.Choice = ""
    training_share: float = 0
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """A name that tells it from the other parts of its experiment."""
        words = [self.outliers, methods.name_of(self.method), *self.columns.values()]
        if self.training_share:
            words.append(f"share{self.training_share:g}")
        return "-".join(word for word in words if word) or "vanilla"

    @property
    def network(self) -> tuple[str, str, float]:
        """What the parts that read one network have in common, whatever their experiments."""
        kind = methods.find(self.method).network if self.method else "plain"
        objective = methods.as_variant(self.method).objective
        return self.outliers, str(objective or kind), self.training_share


@dataclass(frozen=True)
class Experiment:
    """How a profile's settings become one table.

    Attributes:
        calls: Gives the calls that make one part, with their arguments taken from the lab.
        studies: The studies that it belongs to.
        parts: Lists the parts, without loading any data.
        extra_names: Names the sets that it needs besides the lab's usual ones.
        extra_sets: Loads those sets.
        first_seed_only: Whether ``oodlib reproduce`` runs it for seed 0 alone.
        on_request: Whether it runs only when it is named, by ``--only`` or the setting `only`.
    """

    calls: Callable[[Lab, Part], list[Call]]
    studies: tuple[str, ...]
    parts: Callable[[Lab], list[Part]] = lambda lab: [Part()]
    _: KW_ONLY
    extra_names: Callable[[Lab], list[str]] = lambda lab: []
    extra_sets: Callable[[Lab], dict[str, data.Samples]] = lambda lab: {}
    first_seed_only: bool = False
    on_request: bool = False


def inputs_of(sets: Mapping[str, data.Samples]) -> dict[str, Tensor]:
    """The inputs of each set, as the table functions take OOD data."""
    return {name: samples.inputs for name, samples in sets.items()}
