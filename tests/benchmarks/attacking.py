"""The attacks. With a tiny budget no image drops out, which shows the cost of a step."""

from functools import partial

import torch
from harness import BATCH, Work, bare_passes

from oodlib import attacks, detectors, models

EPSILON, TINY = 8 / 255, 1e-6
STEPS = 20


def problem(inputs, size):
    """OOD images, each with a random target that it is not given."""
    x = inputs.outliers[:size] / 255
    away = torch.randint(1, 10, (len(x),), generator=torch.Generator().manual_seed(0))
    return x, (models.logits(inputs.model, x).argmax(1) + away) % 10


def our_pgd(epsilon, inputs, size):
    x, targets = problem(inputs, size)
    options = {"epsilon": epsilon, "steps": STEPS, "targeted": True}
    return lambda: (inputs, attacks.pgd(inputs.model, x, targets, **options))


def their_pgd(epsilon, inputs, size):
    from torchattacks import PGD

    x, targets = problem(inputs, size)
    attack = PGD(inputs.model, eps=epsilon, alpha=epsilon / 4, steps=STEPS)
    attack.set_mode_targeted_by_label(quiet=True)
    return lambda: (inputs, torch.cat([*map(attack, x.split(BATCH), targets.split(BATCH))]))


def no_weaker(ours, theirs):
    def success(inputs, attacked):
        x, targets = problem(inputs, len(attacked))
        is_near = (attacked - x).abs().amax((1, 2, 3)) <= EPSILON + 1e-6
        on_target = models.logits(inputs.model, attacked).argmax(1) == targets
        return float((is_near & on_target).float().mean())

    mine, other = success(*ours), success(*theirs)
    return mine >= other, f"success {mine:.1%} against {other:.1%}"


def our_fgs(inputs, size):
    return partial(attacks.fgs, inputs.model, *problem(inputs, size), epsilon=EPSILON)


def their_fgs(inputs, size):
    from torchattacks import FGSM

    x, labels = problem(inputs, size)
    attack = FGSM(inputs.model, eps=EPSILON)
    return lambda: torch.cat([*map(attack, x.split(BATCH), labels.split(BATCH))])


def same_pixels(ours, theirs):
    share = float(torch.isclose(ours, theirs, atol=1e-6).float().mean())
    return share > 0.999, f"{share:.2%} of the pixels are equal"


def on_a_system(attack, inputs, size):
    detector = detectors.MaxSoftmax(inputs.model).calibrate(inputs.train.inputs[:100])
    x, targets = problem(inputs, size)
    if attack is attacks.false_alarms:
        detector.threshold = torch.inf
        return partial(attack, detector, x, epsilon=TINY, steps=STEPS)
    length = {"queries": STEPS}
    if attack is attacks.open_world:
        length = {"steps": STEPS, "lambdas": [1]}
    return partial(attack, detector, inputs.model, x, targets, epsilon=TINY, **length)


def passes(inputs, size, **counts):
    return bare_passes(inputs.model, inputs.outliers[:size], **counts)


def on_the_densenet(inputs, size):
    """The whole attack on ODIN, with the thorough profile's settings."""
    network = models.pretrained("densenet100-cifar10")
    detector = detectors.ODIN(network).calibrate(inputs.train.inputs[:60])
    options = {"steps": 30, "lambdas": [0.01, 0.3, 10]}
    return partial(attacks.open_world, detector, network, *problem(inputs, size), **options)


def pgd_sides(epsilon):
    return {"oodlib": partial(our_pgd, epsilon), "torchattacks": partial(their_pgd, epsilon)}


def system_sides(attack, **counts):
    return {"oodlib": partial(on_a_system, attack), "its passes": partial(passes, **counts)}


SIZES = (1, 25, 250)
WORKS = {
    "pgd": Work(pgd_sides(EPSILON), SIZES, no_weaker),
    "pgd, every step": Work(pgd_sides(TINY), SIZES),
    "fgs": Work({"oodlib": our_fgs, "torchattacks": their_fgs}, (1, 100, 1000), same_pixels),
    "open_world": Work(system_sides(attacks.open_world, forward=0, backward=STEPS), SIZES),
    "false_alarms": Work(system_sides(attacks.false_alarms, forward=0, backward=STEPS), SIZES),
    "gradient_free": Work(system_sides(attacks.gradient_free, forward=STEPS), SIZES),
    "densenet": Work({"oodlib": on_the_densenet}, (16,)),
}
