"""Adversarial attacks. Budgets are in pixel units, with images in [0, 1]."""

from oodlib.attacks.gradient_sign import fgs

__all__ = ["fgs"]
