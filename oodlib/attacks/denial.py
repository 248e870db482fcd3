"""The attack on ID inputs, which gets a detector to turn away what it should accept."""

import torch
from torch import Tensor

from oodlib.attacks.end_to_end import Defence, check_defence
from oodlib.attacks.projected import descend, random_offsets, step_sizes
from oodlib.data.samples import Array, as_inputs, to_float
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
    check_defence(detector)
    x = to_float(as_inputs(x).detach().cpu())
    device = devices.choose(device)
    sizes = step_sizes(x, epsilon, steps, step_size)
    offsets = random_offsets(x, epsilon, seed)
    detector.accepts(x[:1])  # refuses a detector with no threshold, or inputs of another shape
    threshold = detector.threshold
    assert threshold is not None
    no_labels = torch.zeros(len(x))

    with detector._assessing() as assess:

        def goal(x: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
            scores = devices.widest(assess(x)[1], device)
            return -scores, scores > threshold

        return descend(goal, x, no_labels, offsets, epsilon, sizes, device, detector._batch_size(x))
