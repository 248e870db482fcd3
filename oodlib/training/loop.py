"""The training loop."""

import copy
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from oodlib import _checks, _devices
from oodlib.data.samples import Samples
from oodlib.models.inference import batch_size, call, prepare
from oodlib.models.network import Network
from oodlib.training import checkpoints
from oodlib.training.batches import shrunk, stream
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
    checkpoint: str | Path | None = None,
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
        checkpoint: A file that keeps the state after each epoch. The same call goes on from it,
            to the same result, and deletes it at the end.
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
    with _devices.seeded(_checks.whole("seed", seed, 0), device):
        model = _working_copy(model, samples, objective, device)
    precision, optimizers = recipe.dtype(samples, device), recipe.optimizers(model)
    # Small gradients vanish in float16, unless the loss is scaled up first.
    scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)

    def learn(batch: Batch, step: int) -> None:
        with torch.autocast(device.type, precision, enabled=precision is not None):
            loss = objective.loss(model, batch)
        scaler.scale(loss).backward()
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * recipe.rate_factor(step, steps)
            scaler.step(optimizer)
            optimizer.zero_grad()
        scaler.update()
        if (step % 50 == 0 or step == steps - 1) and not loss.isfinite():
            raise ValueError(f"Training diverged by step {step}: lower the learning rate.")

    done, kept = 0, None
    if checkpoints.wanted(checkpoint):
        ingredients = model, samples, objective, repr(recipe), seed
        kept = checkpoints.Checkpoint(checkpoint, ingredients, [model, *optimizers, scaler])
        done = kept.restore()
    batches = _batches(samples, objective, recipe, device, seed, done)
    per_epoch = replace(recipe, epochs=1).steps(len(samples))
    # Without a `disable` argument tqdm obeys TQDM_DISABLE, which keeps bars off book pages.
    quiet = {} if progress else {"disable": True}
    with tqdm(None, "Training", steps, False, sys.stderr, initial=done, **quiet) as bar:
        for first in range(done, steps, per_epoch):
            # Each epoch has its own seed, so that a checkpoint needs no random state.
            epoch_seed = int(np.random.default_rng([seed, first]).integers(2**62))
            with _devices.seeded(epoch_seed, device), torch.enable_grad():
                for step in range(first, min(first + per_epoch, steps)):
                    learn(next(batches), step)
                    bar.update()
            if kept:
                kept.save(step + 1, last=step + 1 == steps)
    if isinstance(model, Network):
        model.input_shape = tuple(samples.inputs.shape[1:])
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
            model.adapt(prepare(samples.draw(8 * batch_size(samples.inputs)).inputs, device))
        model.input_shape, model.classes = None, samples.classes  # its images may be shrunk
        model.trained_on = samples.fingerprint()
        model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective.prepare(model, samples, outputs)
    return model.train()


def _batches(
    samples: Samples,
    objective: Objective,
    recipe: Recipe,
    device: torch.device,
    seed: int,
    start: int,
) -> Iterator[Batch]:
    """ID batches with their outliers. Both get the task's augmentation, or it would be a clue."""
    size, steps = min(recipe.batch_size, len(samples)), recipe.steps(len(samples))

    def augmented(source: Samples, count: int, side: int) -> Iterator[tuple[Tensor, Tensor]]:
        options: dict = {"shift": recipe.shift, "mirror": samples.mirror, "start": start}
        return stream(source, count, device, seed=(seed, side), **options)

    outliers = None
    if pool := objective.outlier_pool():
        shapes = [tuple(source.inputs.shape[1:]) for source in (pool[0], samples)]
        if shapes[0] != shapes[1]:
            raise ValueError(f"The outliers have shape {shapes[0]}, the ID samples {shapes[1]}.")
        outliers = augmented(pool[0], max(1, round(pool[1] * size)), 1)
    for step, (x, y) in enumerate(augmented(samples, size, 0), start):
        scale = recipe.image_scale(step, steps)
        x = shrunk(x, scale)
        yield Batch(x, y, x[:0] if outliers is None else shrunk(next(outliers)[0], scale))
