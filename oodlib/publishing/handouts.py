"""Notebooks to take away: for students, without solutions, and from a page, able to run alone."""

import copy
import re
from pathlib import Path

from oodlib.publishing import slides
from oodlib.publishing.notebooks import Notebook, tags

BRANCH = "colab"  # where the publishing workflow puts the pages' notebooks
HANDOUT = "-handout"  # ends the name of a page's notebook without its solutions
GITHUB = "https://github.com/"
ADDRESS = re.compile(r"https://[\w.-]+(:\d+)?(/[\w.~-]+)+", re.ASCII)
IF_MISSING = """\
if not getattr(util.find_spec("oodlib"), "origin", None):  # a mere folder has no origin"""
# The cell sets no plain variable, as `configure_from` would take that for a parameter.
FROM_ADDRESS = """\
# If oodlib is missing, this installs it. No package that is already here is replaced.
import subprocess
import sys
from importlib import invalidate_caches, util

{if_missing}
    pip = subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "git+{address}"],
        capture_output=True,
        text=True,
    )
    if pip.returncode:
        raise RuntimeError(pip.stderr)
    invalidate_caches()
    from oodlib.publishing import installing

    installing.add_missing()"""
NO_ADDRESS = """\
# Check that oodlib is installed.
from importlib import util

{if_missing}
    raise SystemExit("Install oodlib first: in a clone of its repository, run pip install .")"""


def address(root: Path, given: str | None) -> str:
    """The repository's address: as given, or else from ``_config.yml``; empty if there is none."""
    import yaml

    try:
        config = yaml.safe_load((root / "_config.yml").read_bytes()) or {}
        text = given or (config.get("repository") or {}).get("url") or ""
    except (yaml.YAMLError, AttributeError) as error:
        raise ValueError(f"Cannot read repository: url: in _config.yml: {error}") from error
    text = str(text).strip().rstrip("/").removesuffix(".git")
    if text and not ADDRESS.fullmatch(text):
        raise ValueError(
            f"The repository must be an address like https://HOST/OWNER/NAME: {text!r}."
        )
    return text


def links(name: str, repository: str, notebook: Notebook) -> str:
    """The markup that offers a page's notebook, and its handout unless it has nothing to solve."""
    files = {f"{name}.ipynb": ("Download this notebook", "Open in Colab")}
    if any("solution" in tags(cell) for cell in notebook["cells"]):
        files[f"{name}{HANDOUT}.ipynb"] = ("Download the handout", "Open the handout in Colab")

    offers = [
        f'<a href="../_sources/notebooks/{file}" download>{words}</a>'
        for file, (words, _) in files.items()
    ]
    if repository.startswith(GITHUB):
        project = repository.removeprefix(GITHUB)
        colab = f"https://colab.research.google.com/github/{project}/blob/{BRANCH}"
        offers += [f'<a href="{colab}/{file}">{words}</a>' for file, (_, words) in files.items()]
    return f'<p class="take-away">{" ".join(offers)}</p>'


def _with_install_cell(notebook: Notebook, repository: str) -> Notebook:
    """A copy whose first code cell installs oodlib or asks for it, in place of any earlier such."""
    from nbformat.v4 import new_code_cell

    notebook = copy.deepcopy(notebook)
    notebook.cells = [cell for cell in notebook.cells if "install" not in tags(cell)]
    template = FROM_ADDRESS if repository else NO_ADDRESS
    source = template.format(if_missing=IF_MISSING, address=repository)
    kinds = [cell.cell_type for cell in notebook.cells] + ["code"]
    notebook.cells.insert(
        kinds.index("code"), new_code_cell(source, metadata={"tags": ["install"]})
    )
    return notebook


def alone(notebook: Notebook, repository: str) -> Notebook:
    """The notebook as its page offers it, to be run with nothing beside it."""
    notebook = _with_install_cell(notebook, repository)
    if repository.startswith(GITHUB):  # the reference pages do not travel with the notebook
        for cell in notebook.cells:
            cell.source = cell.source.replace("](../book/", f"]({repository}/blob/HEAD/book/")
    return notebook


def for_students(notebook: Notebook, repository: str) -> Notebook:
    """The notebook with the install cell and the marks of a slide deck, and with no solution."""
    notebook = _with_install_cell(notebook, repository)
    notebook.cells = slides.marked(
        [cell for cell in notebook.cells if "solution" not in tags(cell)]
    )
    return notebook


def offer(name: str, notebook: Notebook, repository: str, folder: Path) -> None:
    """Write the two notebooks that a page `links` to."""
    whole = alone(notebook, repository)
    write(whole, folder / f"{name}.ipynb")
    write(for_students(whole, repository), folder / f"{name}{HANDOUT}.ipynb")


def write(notebook: Notebook, path: Path) -> None:
    """Save it as an .ipynb file without outputs, whose cells have the same ids every time."""
    import nbformat

    notebook = copy.deepcopy(notebook)
    notebook.nbformat_minor = 5  # the first that has ids
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
