"""Training, with a fixed share of each recipe's steps, beside the recipe that it replaced."""

from dataclasses import replace
from functools import partial

from harness import Work

from oodlib import models, training
from oodlib.training.recipes import RECIPES

STEPS_PER_EPOCH = 375  # on all of CIFAR-10


def timed(recipe, steps, objective, inputs, thousandths):
    """Of a whole training of so many steps, these thousandths."""
    per_epoch = recipe.steps_per_epoch(len(inputs.train))
    short = replace(recipe, epochs=steps * thousandths / 1000 / per_epoch)
    start = inputs.model if objective else models.build("fastnet", 10)
    options = {"recipe": short, "objective": objective, "progress": False}
    return partial(training.train, start, inputs.train, **options)


def natural(recipe):
    return partial(timed, recipe, recipe.epochs * STEPS_PER_EPOCH, None)


def robust(recipe, steps, attack_steps):
    return partial(timed, recipe, steps, training.Adversarial(steps=attack_steps))


def works():
    fast = RECIPES["fastnet"]
    longer = replace(fast, epochs=8, small_start=((0.5, 0.2), (0.75, 0.65)))
    quick = robust(RECIPES["fastnet-robust"], 2800, 2)
    with_pgd = robust(replace(fast, small_start=()), 3000, 3)
    return {
        "training": Work({"oodlib": natural(fast), "8 epochs": natural(longer)}, (4, 40)),
        "robust training": Work({"oodlib": quick, "PGD-3": with_pgd}, (1, 10)),
    }


WORKS = works()
