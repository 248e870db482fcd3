"""An attack that needs no gradient: the random search of Andriushchenko et al. (2020).

A defence can hide its gradient from PGD and still be easy to fool. This attack only asks for
scores and logits, so where it beats PGD, the gradient is what failed.
"""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.attacks.end_to_end import Defence, Result, assessed, checked, judged
from oodlib.attacks.projected import Goal, check_budget, margin, project, rows_where
from oodlib.data.samples import Array
from oodlib.hardware import batching, devices
from oodlib.models.inference import evaluating, model_batch_size, prepare

#: The way to another class leads through inputs that a detector likes less. With a weight near 1,
#: the search would stop before them.
DETECTOR_WEIGHT = 0.1
FIRST_AREA = 0.3  # the share of an image that the first squares cover
#: The area is halved once each of these shares of the queries is spent: the authors' schedule.
HALVINGS = (0.001, 0.005, 0.02, 0.1, 0.2, 0.4, 0.6, 0.8)


@torch.inference_mode(False)
def gradient_free(
    detector: Defence,
    classifier: nn.Module,
    x: Array,
    targets: Array,
    *,
    epsilon: float = 8 / 255,
    queries: int = 2000,
    seed: int = 0,
    device: devices.Device = None,
) -> Result:
    """Get OOD inputs accepted as their targets, as `open_world` does, but by the Square Attack.

    Each query sets a random square of the image to ±ε, and keeps the change if it brings the input
    nearer to the threshold and to its target. The squares shrink as the `queries` run out. For
    vectors, a run of neighbouring values takes the square's place. The other arguments are those
    of `open_world`, and the result has nothing in `by_lambda`.
    """
    x, targets = checked(detector, classifier, x, targets)
    check_budget(x, epsilon)
    queries = validate.whole("queries", queries)
    generator = torch.Generator().manual_seed(validate.whole("seed", seed, 0))
    device = devices.choose(device)

    with torch.no_grad(), evaluating(classifier, device) as f, detector._assessing() as assess:
        judge = partial(judged, detector, f, targets=targets, device=device)
        clean = judge(x)
        threshold = detector.threshold
        assert threshold is not None  # or judging would have failed
        # Scores have any scale, so they are measured against the way that the inputs have to go.
        typical_gap = float((detector.score(x) - threshold).abs().median()) or 1.0
        own_classifier = None if detector.model is classifier else f

        def shortfall(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
            """How far each input is from the threshold and its target t, and if it has both."""
            logits, scores, _ = assessed(assess, own_classifier, x, targets, device)
            excess = (scores - threshold) / typical_gap
            loss = F.relu(margin(logits, t)) + DETECTOR_WEIGHT * F.relu(excess)
            return loss, (excess <= 0) & (logits.argmax(1) == t)

        def attack(x: Tensor, t: Tensor) -> Tensor:
            origin = prepare(x, device)
            return _search(shortfall, origin, t.to(device), epsilon, queries, generator).cpu()

        batch_size = min(detector._batch_size(x), model_batch_size(f, x, device))
        attacked = torch.cat(batching.in_batches(attack, [x, targets], batch_size))
        reached = judge(attacked)
        is_no_better = clean.succeeded | (clean.accepted & ~reached.accepted)
        inputs = rows_where(is_no_better, x, attacked)
        final = judge(inputs)
    return Result(final.accepted, final.on_target, inputs, clean, by_lambda={})


def _search(
    goal: Goal,
    x: Tensor,
    targets: Tensor,
    epsilon: float,
    queries: int,
    generator: torch.Generator,
) -> Tensor:
    """Each input's first success, or else the version of it that had the lowest loss."""
    best = project(x + epsilon * _stripes(x, generator).to(x.device), x, epsilon)
    lowest_loss, succeeded = goal(best, targets)
    for query in range(1, queries):
        [resisting] = torch.where(~succeeded)
        if len(resisting) == 0:
            break
        origin = x[resisting]
        halvings = sum(query > share * queries for share in HALVINGS)
        signs = _squares(origin, FIRST_AREA / 2**halvings, generator).to(x.device)
        changed = project(origin + epsilon * signs, origin, epsilon)
        proposal = torch.where(signs == 0, best[resisting], changed)

        loss, success = goal(proposal, targets[resisting])
        improved = success | (loss < lowest_loss[resisting])
        best[resisting] = rows_where(improved, proposal, best[resisting])
        lowest_loss[resisting] = torch.minimum(loss, lowest_loss[resisting])
        succeeded[resisting] = success
    return best


def _image_shape(x: Tensor) -> tuple[int, ...]:
    """N, C, H and W. A vector counts as a grey image that is one pixel high."""
    return tuple(x.shape) if x.ndim == 4 else (len(x), 1, 1, x.shape[1])


def _signs(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    return 2 * torch.randint(2, shape, generator=generator, dtype=torch.int8) - 1


def _stripes(x: Tensor, generator: torch.Generator) -> Tensor:
    """A random sign for each column of each channel, from which the search starts."""
    count, channels, height, width = _image_shape(x)
    columns = _signs((count, channels, 1, width), generator)
    return columns.repeat(1, 1, height, 1).view(x.shape)


def _squares(x: Tensor, area: float, generator: torch.Generator) -> Tensor:
    """For each input, zeros but for one random square, which has one sign in each channel."""
    count, channels, height, width = _image_shape(x)
    side = max(1, round(math.sqrt(area * height * width)))

    def stretch(length: int) -> Tensor:
        first = torch.randint(max(1, length - side + 1), (count, 1), generator=generator)
        positions = torch.arange(length)
        return (positions >= first) & (positions < first + side)

    inside = stretch(height)[:, None, :, None] & stretch(width)[:, None, None, :]
    return (inside * _signs((count, channels, 1, 1), generator)).view(x.shape)
