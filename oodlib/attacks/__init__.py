"""Adversarial attacks. Budgets are in pixel units, with images in [0, 1]."""

from oodlib.attacks.denial import false_alarms
from oodlib.attacks.end_to_end import open_world, open_world_loss
from oodlib.attacks.gradient_sign import fgs
from oodlib.attacks.projected import margin, pgd, project
from oodlib.attacks.square import gradient_free
from oodlib.attacks.victim import Result, Verdict, random_targets

__all__ = [
    "Result",
    "Verdict",
    "false_alarms",
    "fgs",
    "gradient_free",
    "margin",
    "open_world",
    "open_world_loss",
    "pgd",
    "project",
    "random_targets",
]
