"""Reasons to trust an audit's results less. Each is a warning, and stands on the report too."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor

from oodlib import data, metrics
from oodlib.audit.measurements import Audit
from oodlib.audit.subject import STEADY
from oodlib.data.samples import to_float

MOST = 200  # inputs of each set to look at
FEWEST = 20  # below this many, a difference may well be chance
TELLING = 0.9  # the AUROC of a plain measure that gives a set away
ROUGHNESS = "roughness, which a different resize can cause"


@contextmanager
def collected(cautions: list[str]) -> Iterator[None]:
    """Add the block's warnings to `cautions`, whoever gives them, and then pass them on."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    finally:
        for warning in caught:
            if warning.category is UserWarning:
                cautions.append(str(warning.message))
            warnings.warn(warning.message, stacklevel=1)


def about(audit: Audit) -> Iterator[str]:
    """A sentence for each reason that the data shows."""
    count = len(audit.subject.task.validation)
    if count < STEADY:
        yield f"The threshold rests on only {count} ID inputs, so it is rough."
    if not audit.plan.has_ood:
        yield (
            "No OOD set was given, so built-in stand-ins were tried, and they show very little: "
            "another detector may be better on the inputs that you will really meet. The "
            "threshold does not depend on them. Give real unwanted inputs with --ood."
        )
        return
    of_id = plain_measures(audit.test.inputs[:MOST])
    for name, half in audit.sets.items():
        if not data.is_natural(name):
            yield f"{name} is noise, which is easy to reject, so it shows little."
        elif len(half.samples) >= FEWEST:
            for measure, of_ood in plain_measures(half.samples.inputs[:MOST]).items():
                auroc = metrics.auroc(of_id[measure], of_ood)
                if (telling := max(auroc, 1 - auroc)) >= TELLING:
                    yield (
                        f"A low FPR on {name} shows little. One number tells it from the ID data "
                        f"with an AUROC of {telling:.0%}: its {measure}."
                    )


def plain_measures(x: Tensor) -> dict[str, Tensor]:
    """Numbers that may tell two sets apart, and that have nothing to do with their content.

    Roughness is the mean size of an image's second differences, over that of its first ones. It is
    0 for an even slope and 2 for a chessboard, at any contrast. Enlarging an image lowers it, and
    shrinking one without antialiasing raises it.
    """
    x = to_float(x)
    if x.ndim == 2:
        return {"length": x.norm(dim=1)}

    def mean_difference(order: int) -> Tensor:
        down, across = (x.diff(order, axis).abs().flatten(1).mean(1) for axis in (2, 3))
        return down + across

    return {
        "brightness": x.flatten(1).mean(1),
        "contrast": x.flatten(1).std(1),
        "colourfulness": (x.amax(1) - x.amin(1)).flatten(1).mean(1),
        ROUGHNESS: mean_difference(2) / mean_difference(1).clamp(min=1e-12),
    }
