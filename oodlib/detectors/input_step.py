"""The input step of ODIN and Mahalanobis, and the search for its size."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from oodlib import metrics
from oodlib.arguments import validate
from oodlib.data.samples import Samples
from oodlib.detectors.base import Detector

Grid = float | Sequence[float]


def grid(name: str, values: Grid, *, above: bool = False) -> tuple[float, ...]:
    """The values to choose from; a single number leaves no choice."""
    checked = tuple(validate.number(name, one, above=above) for one in np.ravel(values).tolist())
    if not checked:
        raise ValueError(f"{name} is empty: give a number, or several to choose from.")
    return checked


def selection_key(id_scores: Tensor, ood_scores: Tensor) -> tuple[float, float]:
    """What tuning minimises: the FPR at 95% TPR. The AUROC breaks ties."""
    return metrics.fpr_at_tpr(id_scores, ood_scores), -metrics.auroc(id_scores, ood_scores)


class InputStep(Detector):
    """A detector that reads each term of its score after a step on the input that lowers the term.

    ODIN has one term, and Mahalanobis one for each layer.
    """

    def step(self, x: Tensor, gradient: Tensor, epsilon: float) -> Tensor:
        """x - ε sign(∇x term). An attack's backward pass takes the gradient for a constant."""
        return x - epsilon * gradient.sign()

    def _terms(self, model: nn.Module, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The logits of a batch, and each term with no step."""
        logits, scores = super()._score_batch(model, x)
        return logits, [scores]

    def _term(self, model: nn.Module, x: Tensor, index: int) -> Tensor:
        _, terms = self._terms(model, x)
        return terms[index]

    def _stepped_terms(
        self, model: nn.Module, x: Tensor, epsilons: Sequence[float]
    ) -> tuple[Tensor, Tensor]:
        """The logits of x, and each term after its own step, as ε x N x terms."""
        takes_steps = any(epsilons)
        start = x
        if takes_steps and not (x.requires_grad and torch.is_grad_enabled()):
            start = x.detach().clone().requires_grad_()
        with torch.set_grad_enabled(torch.is_grad_enabled() or takes_steps):
            logits, unmoved = self._terms(model, start)

        by_term = []
        for index, term in enumerate(unmoved):
            if takes_steps:  # one gradient serves all the ε
                [slope] = torch.autograd.grad(term, start, torch.ones_like(term), retain_graph=True)
            by_epsilon = [
                self._term(model, self.step(x, slope, epsilon), index) if epsilon else term
                for epsilon in epsilons
            ]
            by_term.append(torch.stack(by_epsilon))

        terms = torch.stack(by_term, dim=2)
        if not terms.requires_grad:
            logits = logits.detach()  # only the steps needed their gradient
        return logits, terms

    def _tuning_terms(self, inputs: Tensor, epsilons: Sequence[float]) -> tuple[Tensor, Tensor]:
        """`_stepped_terms` of up to `tuning_samples` inputs, shuffled in case they come sorted."""
        drawn = Samples(inputs).draw(self.tuning_samples).inputs
        by_batch = self._over_batches(partial(self._stepped_terms, epsilons=epsilons), drawn)
        logits, terms = zip(*by_batch, strict=True)
        return torch.cat(logits), torch.cat(terms, dim=1)
