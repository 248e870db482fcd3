"""The training loop."""

import copy
import sys
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor, nn
from tqdm import tqdm

from oodlib import _checks, _devices
from oodlib.data.samples import Samples, to_float
from oodlib.models.inference import batch_size, call, prepare
from oodlib.models.network import Network
from oodlib.training.batches import stream
from oodlib.training.objectives import Batch, Objective, Plain
from oodlib.training.recipes import Recipe, default_recipe


def train(
    model: nn.Module,
    samples: Samples,
    *,
    objective: Objective | None = None,
    epochs: float | None = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: _devices.Device = None,
    progress: bool = True,
) -> nn.Module:
    """Train a copy of `model`, and return it on the CPU, ready to evaluate.

    Args:
        model: A network from `models.build` or any module that returns logits; trained or not.
        samples: The ID training data.
        objective: What to minimise; `Plain` by default.
        epochs: Overrides the recipe's.
        recipe: By default, that of `default_recipe`.
        seed: Fixes the batches, the augmentation and any dropout.
        device: By default, the best one present.
        progress: Whether to show a progress bar on standard error.
    """
    objective = Plain() if objective is None else objective
    for name, value, kind in (
        ("model", model, nn.Module),
        ("samples", samples, Samples),
        ("objective", objective, Objective),
    ):
        if not isinstance(value, kind):
            raise ValueError(f"{name} must be an instance of {kind.__name__}; got {value!r:.60}.")
    recipe = recipe or default_recipe(model, samples)
    recipe = recipe if epochs is None else replace(recipe, epochs=epochs)
    device, steps = _devices.choose(device), recipe.steps(len(samples))
    halve = recipe.precision == "bfloat16" or (
        recipe.precision == "auto"
        and samples.inputs.ndim == 4
        and _devices.has_fast_bfloat16(device)
    )

    with _devices.seeded(_checks.whole("seed", seed, 0), device), torch.enable_grad():
        model = _working_copy(model, samples, objective, device)
        batches = _batches(samples, objective, recipe, device)
        optimizers = recipe.optimizers(model)
        schedules = [
            torch.optim.lr_scheduler.LambdaLR(optimizer, lambda i: recipe.rate_factor(i, steps))
            for optimizer in optimizers
        ]
        # Without a `disable` argument tqdm obeys TQDM_DISABLE, which keeps bars off book pages.
        bar = tqdm(range(steps), "Training", leave=False, file=sys.stderr) if progress else None
        for step in bar or range(steps):
            with torch.autocast(device.type, torch.bfloat16, enabled=halve):
                loss = objective.loss(model, next(batches))
            loss.backward()
            for optimizer, schedule in zip(optimizers, schedules, strict=True):
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
            if (step % 50 == 0 or step == steps - 1) and not loss.isfinite():
                raise ValueError(f"Training diverged by step {step}: lower the learning rate.")
    return model.cpu().eval()


def _working_copy(
    model: nn.Module, samples: Samples, objective: Objective, device: torch.device
) -> nn.Module:
    """A copy of the model, fitted to the data and the objective, in training mode."""
    model = copy.deepcopy(model).to(device).eval()
    model.zero_grad()
    with torch.no_grad():
        outputs = call(model, prepare(samples.inputs[:2], device)).shape[1]
    if isinstance(model, Network):
        if model.input_shape is None:
            model.adapt(to_float(samples.draw(8 * batch_size(samples.inputs)).inputs))
        model.input_shape, model.classes = tuple(samples.inputs.shape[1:]), samples.classes
        model.trained_on = samples.fingerprint()
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective.prepare(model, samples, outputs)
    return model.train()


def _batches(
    samples: Samples, objective: Objective, recipe: Recipe, device: torch.device
) -> Iterator[Batch]:
    """ID batches with their outliers. Both get the task's augmentation, or it would be a clue."""
    size = min(recipe.batch_size, len(samples))

    def augmented(source: Samples, count: int) -> Iterator[tuple[Tensor, Tensor]]:
        return stream(source, count, device, shift=recipe.shift, mirror=samples.mirror)

    outliers = None
    if pool := objective.outlier_pool():
        shapes = [tuple(source.inputs.shape[1:]) for source in (pool[0], samples)]
        if shapes[0] != shapes[1]:
            raise ValueError(f"The outliers have shape {shapes[0]}, the ID samples {shapes[1]}.")
        outliers = augmented(pool[0], max(1, round(pool[1] * size)))
    for x, y in augmented(samples, size):
        yield Batch(x, y, x[:0] if outliers is None else next(outliers)[0])
