"""The training loop. A step copies nothing to or from a GPU, and waits for it only in float16."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm import tqdm

from oodlib.arguments import validate
from oodlib.data.samples import Samples
from oodlib.hardware import devices
from oodlib.models import modules
from oodlib.models.inference import batch_size, call, prepare
from oodlib.models.network import Network
from oodlib.training import checkpoints
from oodlib.training.batches import shrunk, stream
from oodlib.training.objectives import Batch, Objective, Plain
from oodlib.training.recipes import Recipe, default_recipe


@torch.enable_grad()
def train(
    model: nn.Module,
    samples: Samples,
    *,
    objective: Objective | None = None,
    epochs: float | None = None,
    recipe: Recipe | None = None,
    seed: int = 0,
    device: devices.Device = None,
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
            and deletes it at the end. With the same hardware and threads, the result is the same.
            Another call is refused, as is this one after an edit to your objective or your model.
    """
    objective = objective or Plain()
    modules.check_is_module(model)
    if not (isinstance(samples, Samples) and isinstance(objective, Objective)):
        raise ValueError(f"Give Samples and an Objective; got {samples!r:.60}, {objective!r:.60}.")
    recipe = recipe or default_recipe(model, samples)
    if epochs is not None:
        recipe = replace(recipe, epochs=epochs)
    device = devices.choose(device)
    steps = recipe.steps(len(samples))
    steps_per_epoch = recipe.steps_per_epoch(len(samples))

    given = model
    with devices.seeded(validate.whole("seed", seed, 0), device), devices.exact(device):
        model = _working_copy(given, samples, objective, device)
    optimizers = recipe.optimizers(model)
    precision = recipe.dtype(samples, device)
    # Small gradients vanish in float16, unless the loss is scaled up first.
    scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)

    ingredients = (samples, objective, repr(recipe), seed)
    parts = [model, *optimizers, scaler]
    saver = None
    if checkpoints.wanted(checkpoint):
        saver = checkpoints.Checkpoint(checkpoint, given, ingredients, parts)
    steps_done = saver.restore() if saver else 0

    batches = _batches(samples, objective, recipe, device, seed, steps_done)
    # Without a `disable` argument tqdm obeys TQDM_DISABLE, which keeps bars off book pages.
    bar = partial(tqdm, desc="Training", initial=steps_done, total=steps, leave=False)
    with bar() if progress else bar(disable=True) as progress_bar:
        for epoch_start in range(steps_done, steps, steps_per_epoch):
            epoch_end = min(epoch_start + steps_per_epoch, steps)
            # Each epoch has its own seed, so that a checkpoint needs no random state.
            epoch_seed = int(np.random.default_rng([seed, epoch_start]).integers(2**62))
            with devices.seeded(epoch_seed, device), devices.exact(device):
                for step in range(epoch_start, epoch_end):
                    batch = next(batches)
                    with torch.autocast(device.type, precision, enabled=bool(precision)):
                        loss = objective.loss(model, batch)
                    _descend(loss, optimizers, scaler, recipe.rate_factor(step, steps))
                    progress_bar.update()
            if not loss.isfinite():  # only once an epoch, as reading it waits for a GPU
                raise ValueError(f"Training diverged by step {step}: lower the learning rate.")
            if saver:
                saver.save(epoch_end, last=epoch_end == steps)

    if isinstance(model, Network):
        model.input_shape = tuple(samples.inputs.shape[1:])
    model.cpu()
    if modules.dtype_of(given).itemsize < 4:  # it has trained in float32
        model.to(modules.dtype_of(given))
    return modules.set_mode(model, training=False)


def _descend(
    loss: Tensor, optimizers: list[Optimizer], scaler: torch.GradScaler, rate_factor: float
) -> None:
    """Take one step down the loss, at this share of the peak learning rate."""
    scaler.scale(loss).backward()
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = optimizer.defaults["lr"] * rate_factor
        scaler.step(optimizer)
        optimizer.zero_grad()
    scaler.update()


def _working_copy(
    model: nn.Module, samples: Samples, objective: Objective, device: torch.device
) -> nn.Module:
    """A copy of the model, fitted to the data and the objective, in training mode."""
    model = modules.copied_to(model, device)
    with torch.no_grad(), modules.evaluation_mode(model):
        outputs = call(model, prepare(samples.inputs[:2], device)).shape[1]
    if isinstance(model, Network):
        if model.input_shape is None:  # it has never been trained
            subset = samples.draw(8 * batch_size(samples.inputs))
            model.adapt(prepare(subset.inputs, device))
        model.input_shape = None  # any size will do until the end, as a recipe may shrink images
        model.classes = samples.classes
        model.trained_on = samples.fingerprint()
        model.to(memory_format=devices.layout(device))  # type: ignore[call-overload]
    objective.prepare(model, samples, outputs)
    return modules.set_mode(model, training=True)


def _batches(
    samples: Samples,
    objective: Objective,
    recipe: Recipe,
    device: torch.device,
    seed: int,
    start: int,
) -> Iterator[Batch]:
    """ID batches with their outliers, from step number `start` on.

    Both get the same augmentation, or the network could tell them apart by it.
    """
    augmented = partial(
        stream, device=device, shift=recipe.shift, mirror=samples.mirror, start=start
    )
    id_count = min(recipe.batch_size, len(samples))
    id_batches = augmented(samples, id_count, seed=(seed, 0))

    outlier_batches = None
    if pool := objective.outlier_pool():
        outliers, ratio = pool
        shape, id_shape = outliers.inputs.shape[1:], samples.inputs.shape[1:]
        if shape != id_shape:
            raise ValueError(f"The outliers have shape {[*shape]}, the ID samples {[*id_shape]}.")
        outlier_batches = augmented(outliers, max(1, round(ratio * id_count)), seed=(seed, 1))

    for step, (x, y) in enumerate(id_batches, start):
        scale = recipe.image_scale(step, recipe.steps(len(samples)))
        x = shrunk(x, scale)
        yield Batch(x, y, shrunk(next(outlier_batches)[0], scale) if outlier_batches else x[:0])
