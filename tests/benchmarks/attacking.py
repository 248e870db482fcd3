"""Targeted PGD on 500 ID images, each aimed at a random class that it is not given."""

import torch

from oodlib import attacks, models

BATCH = 125  # for the peers


def problem(folder):
    model, x = models.load(folder / "model"), torch.load(folder / "inputs")[2][:500] / 255
    away = torch.randint(1, 10, (len(x),), generator=torch.Generator().manual_seed(0))
    targets = (models.logits(model, x).argmax(1) + away) % 10
    torch.manual_seed(0)
    return model, x, targets


def ours(epsilon, steps, folder):
    model, x, targets = problem(folder)
    options = {"epsilon": epsilon, "steps": steps, "targeted": True}
    return lambda: (folder, epsilon, attacks.pgd(model, x, targets, **options))


def in_batches(attack, epsilon, folder):
    _, x, targets = problem(folder)
    return lambda: (
        folder,
        epsilon,
        torch.cat([*map(attack, x.split(BATCH), targets.split(BATCH))]),
    )


def torchattacks(epsilon, steps, folder):
    from torchattacks import PGD

    attack = PGD(models.load(folder / "model"), eps=epsilon, alpha=epsilon / 4, steps=steps)
    attack.set_mode_targeted_by_label(quiet=True)
    return in_batches(attack, epsilon, folder)


def foolbox(epsilon, steps, folder):
    import foolbox as fb

    model = fb.PyTorchModel(models.load(folder / "model"), bounds=(0, 1), device="cpu")
    pgd = fb.attacks.LinfPGD(rel_stepsize=1 / 4, steps=steps)

    def attack(x, targets):
        return pgd(model, x, fb.criteria.TargetedMisclassification(targets), epsilons=epsilon)[1]

    return in_batches(attack, epsilon, folder)


def success(folder, epsilon, attacked):
    """The share that reached its target without leaving the budget or the pixel range."""
    model, x, targets = problem(folder)
    near = (attacked - x).abs().amax((1, 2, 3)) <= epsilon + 1e-6
    return float((near & (models.logits(model, attacked).argmax(1) == targets)).float().mean())


def check(ours, theirs):
    mine, other = success(*ours), success(*theirs)
    return mine >= other, f"success {mine:.1%} against {other:.1%}"


def check_steps(ours, theirs):
    return success(*ours) == success(*theirs) == 0, check(ours, theirs)[1]


SIDES = {"oodlib": ours, "torchattacks": torchattacks, "foolbox": foolbox}
