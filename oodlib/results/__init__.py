"""What becomes of a table: its rows, its record, the papers' numbers and the verdicts."""

from oodlib.results import rows

__all__ = ["rows"]
