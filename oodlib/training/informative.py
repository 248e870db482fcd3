"""Two ways to get more from the same outliers, both from ATOM (Chen et al., 2021)."""

from dataclasses import KW_ONLY, dataclass, replace

import torch
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.attacks.projected import margin
from oodlib.data.samples import Samples
from oodlib.models.inference import call, evaluating
from oodlib.training.adversarial import Adversarial
from oodlib.training.objectives import Batch, Objective


def id_likeness(model: nn.Module, logits: Tensor) -> Tensor:
    """The log odds against the dustbin or, without one, those of the likeliest class."""
    if getattr(model, "dustbin", False):
        return logits[:, :-1].logsumexp(1) - logits[:, -1]
    return -margin(logits, logits.argmax(1))


def _check_has_outliers(name: str, objective: object) -> None:
    if not (isinstance(objective, Objective) and objective.outlier_pool()):
        raise ValueError(f"{name} needs an objective that has outliers; got {objective!r:.60}.")


@dataclass(frozen=True)
class Mined(Objective):
    """Outlier mining, which gives another objective the outliers that most nearly pass for ID.

    ATOM sorts a large pool once an epoch. We sort a few batches' worth at every step.

    Args:
        objective: An objective with outliers. It may be `Adversarial`.
        drawn: How many outliers are drawn for each one that is kept.
        skip: The most ID-like share of them, which is passed over, as it may hold real ID data.
    """

    objective: Objective
    _: KW_ONLY
    drawn: int = 4
    skip: float = 0.125

    def __post_init__(self) -> None:
        _check_has_outliers("Mined", self.objective)
        validate.whole("drawn", self.drawn)
        validate.number("skip", self.skip, 0, 1 - 1 / self.drawn)

    def prepare(self, model: nn.Module, samples: Samples, outputs: int) -> None:
        self.objective.prepare(model, samples, outputs)

    def outlier_pool(self) -> tuple[Samples, float]:
        pool = self.objective.outlier_pool()
        assert pool is not None
        outliers, ratio = pool
        return outliers, self.drawn * ratio

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        # Gradients stay on, for the reason that `Adversarial._attack` gives.
        with evaluating(model, batch.x.device):
            logits = call(model, batch.outliers).detach().float()
        hardest_first = id_likeness(model, logits).argsort(descending=True, stable=True)
        first = int(self.skip * len(hardest_first))
        count = max(1, len(hardest_first) // self.drawn)
        kept = batch.outliers[hardest_first[first : first + count]]
        return self.objective.loss(model, replace(batch, outliers=kept))


@dataclass(frozen=True)
class AttackedOutliers(Adversarial):
    """Half of each batch's outliers are attacked, to pass for ID. The ID inputs stay clean.

    It takes the `objective`, `epsilon`, `steps` and `step_size` of `Adversarial`.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_has_outliers("AttackedOutliers", self.objective)

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        attacked = self._attack(
            model, batch.outliers[::2], lambda logits: id_likeness(model, logits)
        )
        outliers = torch.cat([attacked, batch.outliers[1::2]])
        return self.objective.loss(model, replace(batch, outliers=outliers))
