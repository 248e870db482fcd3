"""Adversarial training."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace

import torch
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.attacks.projected import check_budget, margin, project
from oodlib.data.samples import Samples
from oodlib.models.inference import call, evaluating
from oodlib.models.network import Network
from oodlib.training.objectives import Batch, Objective, Plain


@dataclass(frozen=True)
class Adversarial(Objective):
    """PGD training (Madry et al., 2018), which gives another objective attacked ID inputs.

    With ``steps=1`` it is N-FGSM (de Jorge et al., 2022): uniform noise of up to 2ε, one step of ε,
    and no projection back into the budget. The noise is meant to keep a network from learning to
    defeat that step and nothing else. Our fastnet learnt to even so, and lost its accuracy too.
    Always check the result, on clean inputs and with many steps of `attacks.pgd`.

    Args:
        objective: The classifier's objective.
        epsilon: The L∞ budget, in pixel units.
        steps: Untargeted steps from a random start.
        step_size: By default ε/4, or more when there are too few steps to cross the ball.
        attack_outliers: Whether the outliers are attacked too, towards the ID class that each is
            nearest to. By default they stay clean.
    """

    objective: Objective = Plain()
    _: KW_ONLY
    epsilon: float = 8 / 255
    steps: int = 10
    step_size: float | None = None
    attack_outliers: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.objective, Objective):
            raise ValueError(f"objective must be an Objective; got {self.objective!r:.60}.")
        validate.number("epsilon", self.epsilon)
        validate.whole("steps", self.steps)
        if self.step_size is not None:
            validate.number("step_size", self.step_size, above=True)

    def prepare(self, model: nn.Module, samples: Samples, outputs: int) -> None:
        check_budget(samples.inputs, self.epsilon)
        if self.attack_outliers and not self.outlier_pool():
            raise ValueError("attack_outliers needs an objective that has outliers.")
        self.objective.prepare(model, samples, outputs)

    def outlier_pool(self) -> tuple[Samples, float] | None:
        return self.objective.outlier_pool()

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        if self.epsilon == 0:
            return self.objective.loss(model, batch)

        def wrongness(logits: Tensor) -> Tensor:
            return margin(logits, batch.y)

        def confidence_in_an_id_class(logits: Tensor) -> Tensor:
            id_logits = logits[:, : model.num_classes] if isinstance(model, Network) else logits
            return -margin(logits, id_logits.argmax(1))

        x = self._attack(model, batch.x, wrongness)
        outliers = batch.outliers
        if self.attack_outliers:
            outliers = self._attack(model, outliers, confidence_in_an_id_class)
        return self.objective.loss(model, replace(batch, x=x, outliers=outliers))

    # Autocast keeps its first bfloat16 copy of each weight for the whole step. Were that made with
    # gradients off, the loss that follows would not reach the weights.
    @torch.enable_grad()
    def _attack(self, model: nn.Module, x: Tensor, gain: Callable[[Tensor], Tensor]) -> Tensor:
        """PGD from a random start, with signed steps that raise the `gain` of the logits."""
        size = self.step_size or self.epsilon * max(1 / 4, min(1, 2 / self.steps))
        noise = reach = self.epsilon
        if self.steps == 1:
            noise, reach = 2 * self.epsilon, torch.inf
        moved = x + torch.empty_like(x).uniform_(-noise, noise)
        with evaluating(model, x.device):  # batch norm must not learn from the iterates
            for _ in range(self.steps):
                moved = project(moved, x, reach).requires_grad_()
                logits = call(model, moved).float()
                [gradient] = torch.autograd.grad(gain(logits).sum(), moved)
                moved = moved.detach() + size * gradient.sign()
        return project(moved, x, reach)
