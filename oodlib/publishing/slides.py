"""Marking a handout's cells so that ``jupyter nbconvert --to slides`` makes a deck of it.

A slide holds one idea: some prose, with the code or figure that it introduces. Heights are
estimates, in the pixels of nbconvert's slide. slides.html shrinks a slide that is still too tall.
"""

import ast
import copy
import math
import re
from itertools import takewhile, zip_longest
from pathlib import Path

from oodlib.publishing.notebooks import Cell, Notebook, tags

SLIDE = 800  # more than its true height, as a full slide may shrink by a fifth
PROSE = 480  # the most that a slide has of it
REMARK = 140  # a sentence or two about an outcome, which never gets a slide to itself
TEXT_LINE = 34
CHARACTERS_IN_A_LINE = 85
CODE_LINE = 20
FORMULA = 80
FIGURE = 480  # or a table, or any other output but a sentence
MARGIN = 20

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
OUTPUT_ONLY = {"hide-input", "result"}
HEADING = re.compile(r"#{1,6} ")
QUESTION = re.compile(r"\*\*\d+\. ")
LISTING = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
PLAYGROUND = re.compile(r"plots\.\w+_playground\(")
STYLE = Path(__file__).with_name("slides.html")


def marked(notebook: Notebook) -> Notebook:
    """A copy whose cells say where each slide starts. A teacher's own marks are kept."""
    from nbformat.v4 import new_markdown_cell

    notebook = copy.deepcopy(notebook)
    cells = [cell for cell in notebook.cells if "slide-style" not in tags(cell)]
    notebook.cells = [piece for cell in cells for piece in _pieces(cell)]
    _mark(notebook.cells)
    style = STYLE.read_text(encoding="utf-8").strip()
    notebook.cells.append(new_markdown_cell(style, metadata={"tags": ["slide-style"]}))
    return notebook


def _mark(cells: list[Cell]) -> None:
    shown = []
    for cell, following in zip_longest(cells, cells[1:]):
        is_left_out = _is_skipped(cell) or _introduces_source(cell, following)
        if "slideshow" not in cell.metadata and is_left_out:
            cell.metadata["slideshow"] = {"slide_type": "skip"}
        elif cell.metadata.get("slideshow", {}).get("slide_type") != "skip":
            shown.append(cell)

    heading = ""  # the latest, which a slide repeats if it has none of its own
    room = 0  # what is left of the current slide
    for before, cell, following in zip([None, *shown], shown, [*shown[1:], None], strict=False):
        own_heading = _heading(cell)
        if before is not None and _joins(before, cell, following, room):
            cell.metadata.setdefault("slideshow", {"slide_type": "-"})
        else:
            repeated = {"heading": heading} if heading and not own_heading else {}
            cell.metadata.setdefault("slideshow", {"slide_type": "slide", "data": repeated})
            room = SLIDE
        room -= _height(cell)
        heading = own_heading or heading


def _joins(before: Cell, cell: Cell, following: Cell | None, room: int) -> bool:
    """Whether a cell belongs on the slide before it, which has this much room left."""
    height = _height(cell)
    if cell.cell_type == "code":
        if "result" in tags(cell):
            return False  # the class predicts it first
        return height <= max(room, REMARK)
    if "quiz" in tags(cell):
        return bool(_heading(before)) and height <= room  # the first question, under its heading
    is_new_idea = HEADING.match(cell.source) or QUESTION.match(cell.source) or tags(cell)
    introduces_code = following is not None and following.cell_type == "code"
    return not is_new_idea and not introduces_code and height <= room


def _heading(cell: Cell) -> str:
    """The last of the headings that a cell starts with, as plain text."""
    if cell.cell_type != "markdown":
        return ""
    lines = filter(None, cell.source.splitlines())
    headings = list(takewhile(HEADING.match, lines))
    return re.sub(r"^#+ |[*`$\\]", "", headings[-1]) if headings else ""


def _is_skipped(cell: Cell) -> bool:
    if SKIPPED.intersection(tags(cell)):
        return True
    if cell.cell_type != "code":
        return False
    if "result" in tags(cell) and re.search(r"^if \w+\.passed:", cell.source, re.MULTILINE):
        return True  # it shows nothing until its exercise is solved
    if OUTPUT_ONLY.intersection(tags(cell)):
        return _output_height(cell.source) == 0
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in _statements(cell.source))


def _introduces_source(cell: Cell, following: Cell | None) -> bool:
    """Whether it is a lone paragraph that announces a listing which the slides leave out."""
    is_paragraph = cell.cell_type == "markdown" and "\n\n" not in cell.source
    return is_paragraph and following is not None and "source" in tags(following)


def _pieces(cell: Cell) -> list[Cell]:
    """Markdown as several cells: cut at headings and questions, and where it outgrows a slide."""
    if cell.cell_type != "markdown" or tags(cell) or "slideshow" in cell.metadata:
        return [cell]
    texts: list[str] = []
    for passage in _passages(cell.source):
        is_new = HEADING.match(passage) or QUESTION.match(passage)
        if texts and not is_new and _text_height(f"{texts[-1]}\n\n{passage}") <= PROSE:
            texts[-1] += f"\n\n{passage}"
        else:
            texts.append(passage)

    pieces = []
    for text in texts:
        piece = copy.deepcopy(cell)
        piece.source = text
        pieces.append(piece)
    return pieces


def _passages(markdown: str) -> list[str]:
    """Paragraphs, each with the heading above it and any formula, list or listing below it."""
    passages: list[str] = []
    for block in markdown.split("\n\n"):
        last = passages[-1] if passages else ""
        is_open = last.count("```") % 2 or last.count("<details") > last.count("</details>")
        is_bare_heading = all(HEADING.match(line) for line in last.splitlines() if line)
        goes_on = re.match(r"\$\$|```|[-|] |1\. |[a-z ]", block)
        explains_formula = last.endswith("$$") and block.startswith("Here ")
        if passages and (is_open or is_bare_heading or goes_on or explains_formula):
            passages[-1] += f"\n\n{block}"
        else:
            passages.append(block)
    return passages


def _height(cell: Cell) -> int:
    if cell.cell_type != "code":
        return _text_height(cell.source)
    if "setup" in tags(cell):
        return 2 * TEXT_LINE  # the deck shows only its sentence about the run
    height = _output_height(cell.source)
    if not OUTPUT_ONLY.intersection(tags(cell)):
        height += len(cell.source.splitlines()) * CODE_LINE + MARGIN
    return height


def _text_height(markdown: str) -> int:
    height = sum(len(listing.splitlines()) * CODE_LINE for listing in LISTING.findall(markdown))
    for block in LISTING.sub("", markdown).split("\n\n"):
        if block.startswith(("$$", "#")):
            height += FORMULA
        elif block.startswith("|"):
            height += len(block.splitlines()) * TEXT_LINE
        else:
            words = re.sub(r"\]\(.*?\)", "", block)  # without the links' addresses
            lines = math.ceil(len(words) / CHARACTERS_IN_A_LINE) + block.count("\n- ")
            height += lines * TEXT_LINE + MARGIN
    return height


def _output_height(code: str) -> int:
    """The room that a cell's output takes, judged by the functions that it calls."""
    if PLAYGROUND.search(code):
        return SLIDE
    statements = _statements(code)
    run_now = [node for node in statements if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    calls = re.findall(r"([\w.]+)\(", "\n".join(map(ast.unparse, run_now)))
    sentences = sum(call in ("plots.say", "plots.describe_records", "print") for call in calls)
    shows_value = False
    if statements and isinstance(statements[-1], ast.Expr):
        silent = (
            "plots.say(",
            "plots.describe_records(",
            "print(",
            "torch.testing.",
            "np.testing.",
        )
        shows_value = not ast.unparse(statements[-1]).startswith(silent)
    has_figure = shows_value or {"plots.show", "plots.play", "display"}.intersection(calls)
    return sentences * 2 * TEXT_LINE + (FIGURE if has_figure else 0)


def _statements(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body
    except SyntaxError:  # IPython's own syntax, such as %time, which may show anything
        return [ast.Expr(ast.Name("output"))]
