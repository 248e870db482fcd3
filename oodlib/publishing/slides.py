"""Marking a handout's cells so that ``jupyter nbconvert --to slides`` makes a deck of it.

A slide holds one idea: some prose, with the code or figure that it introduces. Heights are
estimates, in the pixels of nbconvert's slide. slides.html shrinks a slide that is still too tall.
"""

import ast
import copy
import math
import re
from pathlib import Path

from oodlib.publishing.notebooks import Cell, Notebook, tags

SLIDE = 640  # below the heading that a slide repeats
TEXT_LINE = 34
CHARACTERS_IN_A_LINE = 85
CODE_LINE = 20
FORMULA = 80
FIGURE = 480  # or a table, a playground, or any other output but a sentence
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
ALONE = {"quiz", "result"}  # a result must not share a slide with the request to predict it
HEADING = re.compile(r"#{1,6} (.*)")
QUESTION = re.compile(r"\*\*\d+\. ")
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
    heading = ""
    room = 0  # what is left of the current slide
    after_prose = False
    for cell in cells:
        if "slideshow" not in cell.metadata and _is_skipped(cell):
            cell.metadata["slideshow"] = {"slide_type": "skip"}
            continue

        is_prose = cell.cell_type == "markdown"
        headings = HEADING.findall(cell.source) if is_prose and HEADING.match(cell.source) else []
        height = _height(cell)
        is_remark = not is_prose and height < FIGURE / 2  # such as a sentence with the outcome
        follows = is_remark or (after_prose and not is_prose)
        if follows and height <= room and not ALONE.intersection(tags(cell)):
            cell.metadata.setdefault("slideshow", {"slide_type": "-"})
        else:
            repeated = {"heading": heading} if heading and not headings else {}
            cell.metadata.setdefault("slideshow", {"slide_type": "slide", "data": repeated})
            room = SLIDE
        room -= height
        after_prose = is_prose
        if headings:
            heading = re.sub(r"[*`$\\]", "", headings[-1])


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


def _pieces(cell: Cell) -> list[Cell]:
    """Markdown as several cells: cut at headings and questions, and where it outgrows a slide."""
    if cell.cell_type != "markdown" or tags(cell) or "slideshow" in cell.metadata:
        return [cell]
    texts: list[str] = []
    for passage in _passages(cell.source):
        is_new = HEADING.match(passage) or QUESTION.match(passage)
        if texts and not is_new and _text_height(f"{texts[-1]}\n\n{passage}") <= SLIDE * 0.8:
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
        if passages and (is_open or is_bare_heading or goes_on):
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
    height = 0
    for block in markdown.split("\n\n"):
        if block.startswith(("$$", "#")):
            height += FORMULA
        elif block.startswith(("```", "|")):
            height += len(block.splitlines()) * TEXT_LINE
        else:
            words = re.sub(r"\]\(.*?\)", "", block)  # without the links' addresses
            lines = math.ceil(len(words) / CHARACTERS_IN_A_LINE) + block.count("\n- ")
            height += lines * TEXT_LINE + MARGIN
    return height


def _output_height(code: str) -> int:
    """The room that a cell's output takes, judged by the functions that it calls."""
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
