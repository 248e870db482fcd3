"""Adversarial attacks. Budgets are in pixel units, with images in [0, 1]."""

from oodlib.attacks.end_to_end import Result, open_world
from oodlib.attacks.gradient_sign import fgs
from oodlib.attacks.projected import pgd

__all__ = ["Result", "fgs", "open_world", "pgd"]
