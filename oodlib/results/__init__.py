"""What becomes of a table: its rows, its record, the papers' numbers and the verdicts."""

__all__ = ["rows"]  # it is not imported here, as it needs scipy and the verdicts do not
