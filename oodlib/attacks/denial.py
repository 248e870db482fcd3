"""The attack on ID inputs, which gets a detector to turn away what it should accept."""

import torch
from torch import Tensor

from oodlib.attacks.projected import as_floats, descent, run
from oodlib.attacks.victim import Defence, takes_mixed_steps, threshold_of
from oodlib.data.samples import Array
from oodlib.hardware import devices


@torch.inference_mode(False)
def false_alarms(
    detector: Defence,
    x: Array,
    *,
    epsilon: float = 8 / 255,
    steps: int = 100,
    step_size: float | None = None,
    seed: int = 0,
    device: devices.Device = None,
) -> Tensor:
    """Inputs within ε of the ID inputs `x` that a calibrated detector rejects, as CPU floats.

    PGD raises each input's score, and stops once it is over the threshold. The share of the result
    that the detector still accepts is its TPR under attack. The options are those of `open_world`.
    """
    threshold = threshold_of(detector)
    x = as_floats(x, detector.columns)
    device = devices.choose(device)
    search = descent(x, epsilon, steps, step_size, seed, mixed=takes_mixed_steps(detector))
    detector.accepts(x[:1])  # refuses inputs of another shape
    no_labels = torch.zeros(len(x))

    with detector._assessing() as assess:

        def goal(x: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
            scores = devices.widest(assess(x)[1], device)
            return -scores, scores > threshold

        return run(search, goal, x, no_labels, device, detector._batch_size(x))
