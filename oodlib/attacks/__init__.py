"""Adversarial attacks. Budgets are in pixel units, with images in [0, 1]."""

from oodlib.attacks.denial import false_alarms
from oodlib.attacks.end_to_end import Result, open_world
from oodlib.attacks.gradient_sign import fgs
from oodlib.attacks.projected import pgd
from oodlib.attacks.square import gradient_free

__all__ = ["Result", "false_alarms", "fgs", "gradient_free", "open_world", "pgd"]
