"""Which pages are in the book, according to its ``_toc.yml``."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SUFFIXES = (".py", ".ipynb", ".md")
NESTED = ("parts", "chapters", "sections", "subtrees", "entries")  # the keys that hold entries


def page_name(file: str) -> str:
    """A page's name: its path from the book's root, without a suffix, as in "book/data"."""
    path = posixpath.normpath(file)
    stem, suffix = posixpath.splitext(path)
    return stem if suffix in SUFFIXES else path


def present(root: Path) -> list[str]:
    """Every page under `root` that has a source file, whether or not it is in the contents."""
    names = set()
    for folder in ("notebooks", "book"):
        for file in (root / folder).rglob("*"):
            path = file.relative_to(root)
            if path.suffix in SUFFIXES and not any(part.startswith(".") for part in path.parts):
                names.add(page_name(path.as_posix()))
    return sorted(names)


def listed(root: Path) -> list[str]:
    """The pages in the table of contents, in its order."""
    import yaml

    path = root / "_toc.yml"
    try:
        contents = yaml.safe_load(path.read_bytes())
        if not isinstance(contents, dict) or "root" not in contents:
            raise ValueError("it must name the first page, as in 'root: notebooks/home'.")
        return list(dict.fromkeys(_pages(contents, root)))
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(
            f"Cannot read {path}{where}: {error.problem}. Check the indentation, made of spaces."
        ) from error
    except yaml.YAMLError as error:
        raise ValueError(f"Cannot read {path}: save it as UTF-8 text.") from error
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def check(root: Path) -> None:
    """Refuse a table of contents that Jupyter Book would refuse once every notebook had run."""
    from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml

    listed(root)  # its messages are the plainer ones
    path = root / "_toc.yml"
    try:
        parse_toc_yaml(path)
    except UnicodeDecodeError as error:
        raise ValueError(f"Cannot read {path}: save it as UTF-8 text.") from error
    except MalformedError as error:
        message = f"Jupyter Book refuses {path}: {error}."
        if "non-empty" in message:
            message += " If a part has no chapters left, comment it out too."
        raise ValueError(message) from error


def _pages(entry: Any, root: Path) -> Iterator[str]:
    """The pages of one entry, and then of those nested in it."""
    known_keys = {"root", "file", "glob", "url", "caption", *NESTED}
    if not isinstance(entry, dict) or not entry.keys() & known_keys:
        raise ValueError(f"write each entry as '- file: notebooks/NAME'; got {entry!r:.80}.")
    for key in ("root", "file"):
        if key in entry:
            yield page_name(_path(entry, key))
    if "glob" in entry:
        from sphinx.util.matching import patfilter

        yield from patfilter(present(root), _path(entry, "glob"))
    for key in NESTED:
        nested = entry.get(key) or []
        if not isinstance(nested, list):
            raise ValueError(f"'{key}:' must hold a list, with a '-' before each entry.")
        for inner in nested:
            yield from _pages(inner, root)


def _path(entry: dict[str, Any], key: str) -> str:
    if not isinstance(entry[key], str):
        raise ValueError(f"'{key}:' must be followed by a path; got {entry[key]!r:.80}.")
    return entry[key]
