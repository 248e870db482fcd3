"""An attack that needs no gradient: the random search of Andriushchenko et al. (2020).

A defence can hide its gradient from PGD and still be easy to fool. This attack only asks for
scores and logits, so where it beats PGD, the gradient is what failed.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.attacks.projected import Goal, as_floats, check_budget, margin, project, rows_where
from oodlib.attacks.victim import Defence, Result, attack_system, threshold_of
from oodlib.data.samples import Array
from oodlib.hardware import devices

#: The way to another class leads through inputs that a detector likes less. With a weight near 1,
#: the search would stop before them.
DETECTOR_WEIGHT = 0.1
FIRST_AREA = 0.3  # the share of an image that the first squares cover
#: The area is halved once each of these shares of the queries is spent: the authors' schedule.
HALVINGS = (0.001, 0.005, 0.02, 0.1, 0.2, 0.4, 0.6, 0.8)


@torch.inference_mode(False)
@torch.no_grad()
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
    of `open_world`, and its one λ is 0.1.
    """
    threshold = threshold_of(detector)
    x = as_floats(x, detector.columns)
    check_budget(x, epsilon)
    queries = validate.whole("queries", queries)
    generator = torch.Generator().manual_seed(validate.whole("seed", seed, 0))
    # Scores have any scale, so they are measured against the way that the inputs have to go.
    typical_gap = float((detector.score(x) - threshold).abs().median()) or 1.0

    def shortfall(logits: Tensor, t: Tensor, scores: Tensor, _: Tensor, weight: float) -> Tensor:
        """How far each input is from its target t and from the threshold."""
        excess = (scores - threshold) / typical_gap
        return F.relu(margin(logits, t)) + weight * F.relu(excess)

    def search(goal: Goal, x: Tensor, t: Tensor, _: Tensor) -> Tensor:
        """Each input's first success, or else the version of it that had the lowest loss."""
        best = project(x + epsilon * _stripes(x, generator), x, epsilon)
        lowest_loss, succeeded = goal(best, t)
        for query in range(1, queries):
            [resisting] = torch.where(~succeeded)
            if len(resisting) == 0:
                break
            origin = x[resisting]
            halvings = sum(query > share * queries for share in HALVINGS)
            signs = _squares(origin, FIRST_AREA / 2**halvings, generator)
            changed = project(origin + epsilon * signs, origin, epsilon)
            proposal = torch.where(signs == 0, best[resisting], changed)

            loss, success = goal(proposal, t[resisting])
            improved = success | (loss < lowest_loss[resisting])
            best[resisting] = rows_where(improved, proposal, best[resisting])
            lowest_loss[resisting] = torch.minimum(loss, lowest_loss[resisting])
            succeeded[resisting] = success
        return best

    return attack_system(
        detector, classifier, x, targets, shortfall, search, [DETECTOR_WEIGHT], True, device
    )


def _image_shape(x: Tensor) -> tuple[int, ...]:
    """N, C, H and W. A vector counts as a grey image that is one pixel high."""
    return x.shape if x.ndim == 4 else (len(x), 1, 1, x.shape[1])


def _signs(generator: torch.Generator, *shape: int) -> Tensor:
    return 2 * torch.randint(2, shape, generator=generator, dtype=torch.int8) - 1


def _stripes(x: Tensor, generator: torch.Generator) -> Tensor:
    """A random sign for each column of each channel, from which the search starts."""
    count, channels, height, width = _image_shape(x)
    columns = _signs(generator, count, channels, 1, width)
    return columns.repeat(1, 1, height, 1).view_as(x).to(x.device)


def _squares(x: Tensor, area: float, generator: torch.Generator) -> Tensor:
    """For each input, zeros but for one random square, which has one sign in each channel."""
    count, channels, height, width = _image_shape(x)
    side = max(1, round((area * height * width) ** 0.5))

    def stretch(length: int) -> Tensor:
        first = torch.randint(max(1, length - side + 1), (count, 1), generator=generator)
        positions = torch.arange(length)
        return (positions >= first) & (positions < first + side)

    inside = stretch(height)[:, None, :, None] & stretch(width)[:, None, None, :]
    return (inside * _signs(generator, count, channels, 1, 1)).view_as(x).to(x.device)
