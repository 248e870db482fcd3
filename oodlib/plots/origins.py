"""The label that says where a figure's or a table's numbers come from."""

from html import escape

STORED = ("Paper", "Recorded", "Yours")
#: What to call the numbers that the page itself has just computed. `describe` sets it.
LIVE = {"name": "Demo"}


def label(titles: str) -> str:
    """The markup for the origins that some titles name or, if they name none, for this run."""
    names = [name for name in STORED if name in titles] or [LIVE["name"]]
    return "".join(f'<b class="origin {name.lower()}">{escape(name)}</b> ' for name in names)
