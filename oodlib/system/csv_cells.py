"""Keeping a name in a CSV from being run as a formula when a spreadsheet opens it."""

_RISKY = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that would start a formula."""
    return f"'{cell}" if cell.startswith(_RISKY) else cell


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell.removeprefix("'")
