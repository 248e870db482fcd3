"""Marking a handout's cells so that ``jupyter nbconvert --to slides`` makes a deck of it.

A slide starts at each heading, passage and figure, and code stays with the passage that introduces
it. In the browser, slides.html shrinks a slide that is too tall.
"""

import copy
import re
from collections.abc import Iterator
from pathlib import Path

from oodlib.publishing.notebooks import Cell, tags

SKIPPED = {
    "install",
    "parameters",
    "source",
    "check",
    "answer",
    "rubric",
    "remove-cell",
    "no-slide",
}
FIGURES = {"hide-input", "remove-input", "result"}  # the deck shows only their output
HEADING = re.compile(r"#+ (.*)")
BEFORE_HEADING_OR_QUESTION = re.compile(r"\n\n(?=#+ |\*\*\d+\. )")
NEEDS_A_SOLUTION = re.compile(r"^if \w+\.passed:", re.MULTILINE)
STYLE = Path(__file__).with_name("slides.html")


def marked(cells: list[Cell]) -> list[Cell]:
    """The cells, cut at headings, each with its place in the deck. A teacher's marks are kept."""
    from nbformat.v4 import new_markdown_cell

    cells = [piece for cell in cells if "slide-style" not in tags(cell) for piece in _pieces(cell)]
    heading = ""  # the latest, which a slide repeats if it has none of its own
    before = None
    for cell in cells:
        own = HEADING.match(cell.source) if cell.cell_type == "markdown" else None
        if _is_skipped(cell):
            cell.metadata.setdefault("slideshow", {"slide_type": "skip"})
            continue
        kind = "-" if before and _joins(before, cell) else "slide"
        repeated = {} if own else {"heading": heading}
        cell.metadata.setdefault("slideshow", {"slide_type": kind, "data": repeated})
        if own:
            heading = re.sub(r"[*`$\\]", "", own[1])
        before = cell
    style = STYLE.read_text(encoding="utf-8").strip()
    return [*cells, new_markdown_cell(style, metadata={"tags": ["slide-style"]})]


def _is_skipped(cell: Cell) -> bool:
    own = set(tags(cell))
    is_folded_setup = own >= {"setup", "hide-input"}
    return bool(own & SKIPPED or is_folded_setup or NEEDS_A_SOLUTION.search(cell.source))


def _joins(before: Cell, cell: Cell) -> bool:
    """Whether a cell belongs on the slide of the one before it."""
    if before.cell_type == "code":
        return False
    if HEADING.fullmatch(before.source):
        return True
    return cell.cell_type == "code" and FIGURES.isdisjoint(tags(cell))


def _pieces(cell: Cell) -> Iterator[Cell]:
    """Plain Markdown as a cell for each heading and question. Any other cell is kept whole."""
    if cell.cell_type != "markdown" or tags(cell) or "slideshow" in cell.metadata:
        yield cell
        return
    text = ""
    for passage in BEFORE_HEADING_OR_QUESTION.split(cell.source):
        text += f"\n\n{passage}" if text else passage
        if text.count("```") % 2 == 0:  # otherwise the next "heading" is a comment in a listing
            piece = copy.deepcopy(cell)
            piece.source = text
            yield piece
            text = ""
