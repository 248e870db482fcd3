import shutil
from pathlib import Path

import pytest


@pytest.fixture
def book(root):
    """Make the current folder a reader's copy of the book, with a title alone in each notebook."""
    for folder in ("notebooks", "book/reported"):
        Path(folder).mkdir(parents=True)
    shutil.copy(root / "_config.yml", ".")
    shutil.copy(root / "book/references.bib", "book")
    shutil.copytree(root / "book/_static", "book/_static")
    for name in ("one", "two", "three", "part-2.1"):
        Path(f"notebooks/{name}.py").write_text(f"# %% [markdown]\n# # {name}\n")
    Path("_toc.yml").write_text("format: jb-book\nroot: notebooks/one\n")
