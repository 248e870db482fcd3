"""Preparing an executed notebook to be a page. The copy that a reader downloads is not changed."""

import posixpath
import re
from collections.abc import Collection
from typing import Any

from oodlib.publishing import contents
from oodlib.publishing.notebooks import Cell, Notebook, tags

#: For a folded cell with one of these tags, what the button that opens and closes it calls it.
FOLDS = {
    "parameters": "the parameters",
    "setup": "the set-up",
    "source": "the source",
    "check": "the check",
    "solution": "a solution",
    "result": "the result",
    "table": "the table",
    "figure": "the figure",
}
#: A page says what its run used, so it hides how the values were passed and how they are shown.
REMOVED = {"injected-parameters": "remove-cell", "describe": "remove-input"}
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
    places = (place for place, cell in enumerate(cells) if "parameters" in tags(cell))
    cells.insert(next(places, len(cells)), offer)


def _settings(part: Notebook | Cell) -> dict[str, Any]:
    """The settings that MyST-NB reads from a notebook or a cell."""
    return part["metadata"].setdefault("mystnb", {})


def _stage_cell(cell: Cell) -> None:
    for tag in tags(cell):
        if tag in REMOVED:
            cell["metadata"]["tags"] = [REMOVED[tag]]
        elif tag in FOLDS:
            name = FOLDS[tag]
            _settings(cell).update(code_prompt_show=f"Show {name}", code_prompt_hide=f"Hide {name}")
    for output in cell.get("outputs", []):  # Sphinx reads alternative text from the cell
        if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
            _settings(cell)["image"] = {"alt": alt}


def unlinked(markdown: str, folder: str, left_out: Collection[str]) -> str:
    """The text of a page in `folder`, with plain words for each link to a page that is left out."""

    def replacement(link: re.Match[str]) -> str:
        page = contents.page_name(posixpath.join(folder, link["target"]))
        return link["text"] if page in left_out else link[0]

    return LINK.sub(replacement, markdown)
