"""Targeted PGD on 500 ID images, each aimed at a random class that it is not given."""

import torch

from oodlib import attacks, models

EPSILON, STEPS = 8 / 255, 100
BATCH = 125  # for the peers


def problem(folder):
    model, x = models.load(folder / "model"), torch.load(folder / "inputs")[2][:500] / 255
    away = torch.randint(1, 10, (len(x),), generator=torch.Generator().manual_seed(0))
    targets = (models.logits(model, x).argmax(1) + away) % 10
    torch.manual_seed(0)
    return model, x, targets


def ours(folder, epsilon=EPSILON):
    model, x, targets = problem(folder)
    options = {"epsilon": epsilon, "steps": STEPS, "targeted": True}
    return lambda: (folder, attacks.pgd(model, x, targets, **options))


def ours_taking_every_step(folder):
    """With so small a budget no image drops out, so this compares the cost of a step."""
    work = ours(folder, 1e-6)

    def checked():
        assert success(*work()) == 0

    return checked


def in_batches(attack, folder):
    _, x, targets = problem(folder)
    return lambda: (folder, torch.cat([*map(attack, x.split(BATCH), targets.split(BATCH))]))


def torchattacks(folder):
    from torchattacks import PGD

    attack = PGD(models.load(folder / "model"), eps=EPSILON, alpha=EPSILON / 4, steps=STEPS)
    attack.set_mode_targeted_by_label(quiet=True)
    return in_batches(attack, folder)


def foolbox(folder):
    import foolbox as fb

    model = fb.PyTorchModel(models.load(folder / "model"), bounds=(0, 1), device="cpu")
    pgd = fb.attacks.LinfPGD(rel_stepsize=1 / 4, steps=STEPS)

    def attack(x, targets):
        return pgd(model, x, fb.criteria.TargetedMisclassification(targets), epsilons=EPSILON)[1]

    return in_batches(attack, folder)


def success(folder, attacked):
    """The share that reached its target without leaving the budget."""
    model, x, targets = problem(folder)
    near = (attacked - x).abs().amax((1, 2, 3)) <= EPSILON + 1e-6
    return float((near & (models.logits(model, attacked).argmax(1) == targets)).float().mean())


def check(ours, theirs):
    mine, other = success(*ours), success(*theirs)
    return mine >= other, f"success {mine:.1%} against {other:.1%}"


SIDES = {
    "oodlib": ours,
    "oodlib, all steps": ours_taking_every_step,
    "torchattacks": torchattacks,
    "foolbox": foolbox,
}
