"""Preparing an executed notebook to be a page. The copy that a reader downloads is not changed."""

import posixpath
import re
from collections.abc import Collection
from typing import Any

from oodlib.publishing import contents
from oodlib.publishing.notebooks import Cell, Notebook, tags

#: For a folded cell with one of these tags, the words on the button that opens and closes it.
PROMPTS = {
    "parameters": ("Show the parameters", "Hide the parameters"),
    "setup": ("Show the set-up", "Hide the set-up"),
    "source": ("Show the function's source", "Hide the source"),
    "check": ("Show the check", "Hide the check"),
    "solution": ("Show a solution", "Hide the solution"),
    "result": ("Show the result", "Hide the result"),
}
FOLDED = {"hide-cell", "hide-input", "hide-output"}
LINK = re.compile(r"(?<!!)\[(?P<text>[^\[\]]*)\]\((?P<target>[^()#\s]+)(#[^()\s]*)?\)")


def stage(notebook: Notebook, links: str, left_out: Collection[str]) -> None:
    """Change an executed notebook into what its page shows.

    Args:
        links: Markup to put before its parameters, or else at its end.
        left_out: The pages that are not in the book, so cannot be linked to.
    """
    # Otherwise one cell without an output, such as the parameters, has the whole run repeated.
    _settings(notebook)["execution_mode"] = "off"
    cells = notebook["cells"]
    for cell in cells:
        _stage_cell(cell)
        if cell["cell_type"] == "markdown":
            cell["source"] = unlinked("".join(cell["source"]), "notebooks", left_out)

    offer = {"cell_type": "markdown", "id": "take-away", "metadata": {}, "source": links}
    parameters = _place_of("parameters", cells)
    cells.insert(len(cells) if parameters is None else parameters, offer)
    _put_parameters_under_setup(cells)


def _settings(part: Notebook | Cell) -> dict[str, Any]:
    """The settings that MyST-NB reads from a notebook or a cell."""
    return part["metadata"].setdefault("mystnb", {})


def _place_of(tag: str, cells: list[Cell]) -> int | None:
    return next((place for place, cell in enumerate(cells) if tag in tags(cell)), None)


def _stage_cell(cell: Cell) -> None:
    if "injected-parameters" in tags(cell):
        tags(cell).append("remove-cell")  # the page says what the run used
    if FOLDED.intersection(tags(cell)):
        for tag, (show, hide) in PROMPTS.items():
            if tag in tags(cell):
                _settings(cell).update(code_prompt_show=show, code_prompt_hide=hide)
    for output in cell.get("outputs", []):  # Sphinx reads alternative text from the cell
        alt = output.get("metadata", {}).get("image/png", {}).get("alt")
        if alt:
            _settings(cell)["image"] = {"alt": alt}


def _put_parameters_under_setup(cells: list[Cell]) -> None:
    """Move the parameters below the cell that shows a table of the values that the run used."""
    parameters = _place_of("parameters", cells)
    setup = _place_of("setup", cells)
    if parameters is not None and setup is not None and parameters < setup:
        cell = cells.pop(parameters)
        cells.insert(setup, cell)  # the set-up has just moved up by one


def unlinked(markdown: str, folder: str, left_out: Collection[str]) -> str:
    """The text of a page in `folder`, with plain words for each link to a page that is left out."""

    def replacement(link: re.Match[str]) -> str:
        page = contents.page_name(posixpath.join(folder, link["target"]))
        return link["text"] if page in left_out else link[0]

    return LINK.sub(replacement, markdown)
