"""Is an attack as strong with its steps in bfloat16? For each detector, on two networks.

    python tests/benchmarks/rounding.py [--images N]

Each attack runs twice from the same start: in float32, and with bfloat16 forced on. On a processor
without it, convolutions round their arguments and results to bfloat16 and add up in float32, which
is what the hardware does. The budget is small enough that many images resist.
"""

import argparse
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import detecting
import harness
import torch
import torch.nn.functional as F

from oodlib import attacks, models
from oodlib.hardware import devices

#: Each network, and the budget of the attack on it.
NETWORKS = {"fastnet-cifar10": 0.75 / 255, "fastnet-cifar10-robust": 8 / 255}
STEPS = 20
conv2d = F.conv2d


def emulated_conv2d(x, weight, bias, *options):
    if not torch.is_autocast_enabled("cpu"):
        return conv2d(x, weight, bias, *options)
    with torch.autocast("cpu", enabled=False):
        rounded = [None if one is None else one.bfloat16().float() for one in (x, weight, bias)]
        return conv2d(*rounded, *options).bfloat16()


@contextmanager
def stepping(*, in_bfloat16):
    """Every attack in the block takes its steps in one precision, whatever the detector."""
    with ExitStack() as patches:
        if not devices.has_fast_bfloat16(devices.CPU):
            patches.enter_context(mock.patch.object(F, "conv2d", emulated_conv2d))
        has_it = mock.patch.object(devices, "has_fast_bfloat16", return_value=in_bfloat16)
        patches.enter_context(has_it)
        patches.enter_context(mock.patch("oodlib.attacks.end_to_end.takes_mixed_steps", bool))
        yield


def successes(attack):
    """How many inputs `attack` wins, in float32 and in bfloat16."""
    counts = []
    for in_bfloat16 in (False, True):
        with stepping(in_bfloat16=in_bfloat16):
            counts.append(int(attack().sum()))
    return f"{counts[0]} / {counts[1]}"


def column(model, epsilon, inputs, count):
    """The result of plain PGD on a network, and of the end-to-end attack on each detector."""
    fit, held_out = inputs.train[:1000], inputs.train[1000:1200]
    x, targets = inputs.outliers[:count], attacks.random_targets(count, 10)
    options = {"epsilon": epsilon, "steps": STEPS}

    def pgd():
        moved = attacks.pgd(model, fit.inputs[:count], fit.labels[:count], **options)
        return models.logits(model, moved).argmax(1) != fit.labels[:count]

    def end_to_end(detector):
        return attacks.open_world(detector, model, x, targets, lambdas=[0.3], **options).succeeded

    kinds = detecting.FIVE | detecting.SEVEN | detecting.OTHERS
    with models.shared_passes():
        fitted = {name: kind(model).fit(fit).calibrate(held_out) for name, kind in kinds.items()}
    found = {"pgd": successes(pgd)}
    for name, detector in fitted.items():
        found[name] = successes(partial(end_to_end, detector))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=60)
    count = parser.parse_args().images
    inputs = harness.inputs()
    columns = [
        column(models.pretrained(name), epsilon, inputs, count)
        for name, epsilon in NETWORKS.items()
    ]
    print(f"| Successes of {count}, float32 / bfloat16 | {' | '.join(NETWORKS)} |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(found[name] for found in columns)} |")


if __name__ == "__main__":
    main()
