"""An audit's threshold, which is meant for new ID inputs and not for those that it is set on."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats
from torch import Tensor

from oodlib import metrics


@dataclass(frozen=True)
class Promise:
    """To accept a share `tpr` of new ID inputs: on average, or else with this `confidence`."""

    tpr: float
    confidence: float | None

    def threshold(self, scores: Tensor | np.ndarray) -> float:
        """Without a confidence, the ⌈tpr (n + 1)⌉-th smallest of n scores, or else the largest.

        A new score is equally likely to fall in any of the n + 1 gaps between them, so the k-th
        accepts k / (n + 1) on average. The papers' ⌈tpr · n⌉-th falls short of `tpr`.
        """
        if self.confidence is not None:
            return metrics.threshold(scores, tpr=self.tpr, confidence=self.confidence)
        count = len(scores)
        return metrics.threshold(scores, tpr=min(1, self.tpr * (count + 1) / count), rule="papers")

    def position(self, count: int) -> int:
        """Which of `count` sorted scores is the threshold, counting from 1."""
        return int(self.threshold(np.arange(1, count + 1)))

    @property
    def fewest(self) -> int:
        """The least n for which n / (n + 1) reaches `tpr`."""
        return math.ceil(round(self.tpr / (1 - self.tpr), 6))

    def describe(self, count: int) -> str:
        """What a threshold that is set on `count` scores will do. Its true TPR has a beta law."""
        position = self.position(count)
        low, high = stats.beta.interval(0.95, position, count + 1 - position)
        text = (
            f"Each threshold is number {position} of the sorted scores of {count} held-out ID "
            f"inputs. It accepts {position / (count + 1):.1%} of new ones on average, with a 95% "
            f"interval of {low:.1%} to {high:.1%}"
        )
        if self.confidence is None:
            return f"{text}."
        return f"{text}, and at least {100 * self.tpr:g}% with a chance of {self.confidence:g}."
