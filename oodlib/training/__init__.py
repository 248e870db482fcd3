"""One training loop, the objectives that it can minimise, and each network's recipe."""

from oodlib.training.adversarial import Adversarial
from oodlib.training.informative import AttackedOutliers, Mined
from oodlib.training.loop import train
from oodlib.training.objectives import Batch, Dustbin, Entropic, Objective, Plain, Uniform
from oodlib.training.recipes import Recipe, default_recipe

__all__ = [
    "Adversarial",
    "AttackedOutliers",
    "Batch",
    "Dustbin",
    "Entropic",
    "Mined",
    "Objective",
    "Plain",
    "Recipe",
    "Uniform",
    "default_recipe",
    "train",
]
