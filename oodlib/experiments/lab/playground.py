"""The two networks of the attack playground, which are small enough to run in a page."""

from dataclasses import replace
from functools import partial

import torch

from oodlib import data, detectors, models, store, training

RECIPE = training.Recipe(epochs=2, learning_rate=1e-2, shift=0, precision="float32")


def playground_detectors(*, epsilon: float = 0.2, seed: int = 0) -> dict[str, detectors.Dustbin]:
    """A "natural" and a "robust" A-CNN for grey digits of 28 px, trained through the store.

    Both learn to reject glyphs and photographs, and are calibrated to keep 95% of the digits. The
    robust one is the natural one, trained further on digits and outliers that have been attacked
    with two steps of PGD, within the budget `epsilon`. They are the same under every profile.
    """
    task = data.task("digits", size=28)
    digits = replace(task.train, inputs=task.train.inputs[:, :1])  # the three channels are equal
    outliers = torch.cat([task.pool(name).inputs[:, :1] for name in ("glyphs", "photos")])
    clean = training.Dustbin(data.Samples(outliers), ratio=0.5)
    attacked = training.Adversarial(clean, epsilon=epsilon, steps=2, attack_outliers=True)

    train = partial(store.train, samples=digits, recipe=RECIPE, seed=seed, device="cpu")
    untrained = models.build("tiny-cnn channels=1 width=8", len(digits.classes), seed=seed)
    natural = train(untrained, objective=clean)
    robust = train(natural, objective=attacked)

    validation = task.validation.inputs[:, :1]
    return {
        "natural": detectors.Dustbin(natural, device="cpu").calibrate(validation, rule="papers"),
        "robust": detectors.Dustbin(robust, device="cpu").calibrate(validation, rule="papers"),
    }
