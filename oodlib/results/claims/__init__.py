"""The papers' 27 claims, and a verdict on each that is computed from records."""

from oodlib.results.claims.judging import CLAIMS, verdicts

__all__ = ["CLAIMS", "verdicts"]
