"""Examining a model that is not ours, once, and running it in the way that it needs.

The examination asks whether its outputs are logits, whether it gives the same ones twice and for an
input that comes alone, and how many inputs it can take at once.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from oodlib.hardware import batching, devices
from oodlib.models import modules
from oodlib.models.outputs import as_embedding, as_logits, is_headless, pooled, two_logits

#: What one batch gave: the model's output, and features by the name of their layer.
Pass = dict[str, Tensor]
OUTPUT = ".."  # no layer can have this name, or the next
LAST = "."  # the input of the last linear layer


@dataclass
class Traits:
    """What the examination has found.

    Attributes:
        layout: The types of the model's layers. If they change, it is examined again.
        headless: Whether it gives an embedding.
        exported_rows: For a model of ``torch.export``, the one batch size that it takes, or 0 if it
            takes any. None for any other model.
        fewest_rows: 2 if it fails on a batch of one, as after ``squeeze()``.
        has_activation: Whether it ends in a softmax, a log-softmax or a sigmoid.
        flaw: Why its scores would mean nothing, as a sentence; or "". It may be trained even so.
    """

    layout: list[type]
    headless: bool
    exported_rows: int | None
    fewest_rows: int = 1
    has_activation: bool = False
    flaw: str = ""


_EXAMINED: WeakKeyDictionary[nn.Module, Traits] = WeakKeyDictionary()


@contextmanager
def naming_the_shape(x: Tensor) -> Iterator[None]:
    """Turn the error of a model that does not fit `x` into a ValueError."""
    try:
        yield
    except (RuntimeError, AssertionError, IndexError) as error:  # a transformer asserts its size
        if batching.is_out_of_memory(error):
            raise
        raise ValueError(f"The model fails on inputs of shape {tuple(x.shape)}: {error}") from error


def examine(model: nn.Module, x: Tensor) -> Traits:
    """The model's traits. The first time, it runs on variants of the first input of this batch."""
    layout = [type(module) for module in model.modules()]
    headless = is_headless(model)
    traits = _EXAMINED.get(model)
    if not traits or (traits.layout, traits.headless) != (layout, headless):
        traits = Traits(layout, headless, modules.exported_rows(model))
        # The caller's seed, as lazy layers draw their weights now.
        seeded = devices.seeded(torch.initial_seed(), x.device)
        with torch.no_grad(), seeded, modules.evaluation_mode(model), naming_the_shape(x):
            variants = [x[:1] / (1 + row / 4) for row in range(traits.exported_rows or 4)]
            _probe(model, torch.cat(variants), traits)
        _EXAMINED[model] = traits
    return traits


def _probe(model: nn.Module, x: Tensor, traits: Traits) -> None:
    """Fill in the traits that only running the model can show."""

    def outputs(x: Tensor) -> Tensor:
        return run(model, x, traits, {})[OUTPUT]

    outputs(x)  # any model inside it is examined now, so that we do not watch that
    with _Watch() as watch:
        first = outputs(x)
    if not traits.headless:
        logits = watch.before_activation(first)
        activated = [logits.softmax(1), logits.log_softmax(1), logits.sigmoid()]
        activated.append(two_logits(logits.softmax(1)[:, -1:]))  # inside wrap(binary=True)
        if logits is not first and any(_agree(one, first, 0.02) for one in activated):
            traits.has_activation = True
            first = logits
        sums = torch.stack([first.abs(), first.exp()]).sum(2)
        if first.shape[1] > 1 and ((sums - 1).abs() < 1e-4).all(1).any():
            raise ValueError(
                "The model returns probabilities, or their logarithms, and the logits before them "
                "cannot be reached. Give it without its final softmax."
            )

    if not _agree(outputs(x), first, 1e-3):
        traits.flaw = (
            "The model is random: it gave two answers for one input. Does it mask its input, or "
            "call F.dropout without training=self.training? Was it exported in training mode?"
        )
        return
    try:
        alone = outputs(x[:1])
    except Exception:  # the model may raise anything
        traits.fewest_rows = 2
        alone = outputs(x[:1])
    if not _agree(alone, first[:1], 0.05):  # quantised layers do round by the batch
        traits.flaw = (
            "The model's answer for an input depends on the others in its batch. Does it have "
            "batch norm with no running statistics?"
        )


def _agree(found: Tensor, expected: Tensor, share: float) -> bool:
    """Whether no value is off by more than this share of the largest."""
    if found.shape != expected.shape:
        return False
    return not ((found - expected).abs() > share * expected.nan_to_num(0, 0, 0).abs().max()).any()


def run(model: nn.Module, x: Tensor, traits: Traits, captured: Pass) -> Pass:
    """One differentiable pass, with whatever the caller's hooks have `captured` in it."""
    rows = traits.exported_rows or max(len(x), traits.fewest_rows)
    if rows != len(x):
        padded = torch.cat([x, *[x[:1]] * (-len(x) % rows)])
        passes = [run(model, piece, traits, captured) for piece in padded.split(rows)]
        return {name: torch.cat([one[name] for one in passes])[: len(x)] for name in passes[0]}

    watch = _Watch()
    with watch if traits.has_activation or traits.exported_rows is not None else nullcontext():
        # A foreign model may call .view() on its activations, which channels-last breaks.
        output = model(x.to(modules.dtype_of(model)).contiguous())
    output = as_embedding(output, model) if traits.headless else as_logits(output)
    if output.ndim != 2 or len(output) != len(x):
        raise ValueError(f"The model must return N x K logits; it gave {output.shape} for {rows}.")

    if traits.has_activation:
        output = watch.before_activation(output)
    last = {LAST: output.clone()} if traits.headless else {}
    return watch.features | captured | last | {OUTPUT: output}


class _Watch(TorchFunctionMode):
    """Notes the inputs of the last activation and the last linear map, which need be no layers."""

    activated = torch.empty(0)
    features: Pass = {}

    def __torch_function__(
        self, function: Callable, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name = function.__name__.lstrip("_").partition(".")[0]  # an export has "softmax.int"
        if args and name == "linear":
            self.features = {LAST: pooled(args[0], channels_last=True)}
        is_activation = name in ("softmax", "log_softmax", "sigmoid")
        if args and is_activation and args[0].shape[2:].numel() == 1:  # and so not of an image
            self.activated = args[0]
        return function(*args, **kwargs or {})

    def before_activation(self, output: Tensor) -> Tensor:
        """The last activation's input if it fits `output`, and otherwise `output` itself."""
        if self.activated.numel() == output.numel():
            return self.activated.reshape(output.shape)
        if (self.activated.numel(), 2) == output.shape:  # one logit stands for two
            return two_logits(self.activated.reshape(-1, 1))
        return output
