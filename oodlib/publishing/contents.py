"""Which pages are in the book, according to its ``_toc.yml``."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SUFFIXES = (".py", ".ipynb", ".md")


def page_name(file: str) -> str:
    """A page's name: its path from the book's root, without a suffix, as in "book/data"."""
    path = posixpath.normpath(file)
    stem, suffix = posixpath.splitext(path)
    return stem if suffix in SUFFIXES else path


def present(root: Path) -> list[str]:
    """Every page under `root` that has a source file, whether or not it is in the contents."""
    files = [*root.glob("notebooks/**/*"), *root.glob("book/**/*")]
    paths = [file.relative_to(root).as_posix() for file in files if file.suffix in SUFFIXES]
    return sorted({page_name(path) for path in paths if "/." not in path})


def listed(root: Path) -> list[str]:
    """The pages in the table of contents, in its order. It needs none of Jupyter Book."""
    import yaml

    try:
        contents = yaml.safe_load((root / "_toc.yml").read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"Cannot read {root / '_toc.yml'}: {error}") from error
    return list(dict.fromkeys(_pages(contents, root)))


def check(root: Path) -> None:
    """Refuse a table of contents that Jupyter Book would refuse once every notebook had run."""
    from sphinx_external_toc.parsing import parse_toc_yaml

    try:
        parse_toc_yaml(root / "_toc.yml")
    except Exception as error:  # YAML's, its own, or that of the encoding
        raise ValueError(f"Jupyter Book refuses {root / '_toc.yml'}: {error}") from error


def _pages(entry: Any, root: Path) -> Iterator[str]:
    """The pages that an entry names, at any depth."""
    if isinstance(entry, list):
        for inner in entry:
            yield from _pages(inner, root)
    elif isinstance(entry, dict):
        for key, value in entry.items():
            if key in ("root", "file"):
                yield page_name(str(value))
            elif key == "glob":
                from sphinx.util.matching import patfilter

                yield from patfilter(present(root), value)
            else:
                yield from _pages(value, root)
