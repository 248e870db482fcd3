"""Showing a function's source in a notebook, ready to be copied into a cell."""

import ast
import inspect
import sys
from collections.abc import Callable


def pasteable(function: Callable) -> str:
    """The source of a function, after the imports of its file if it is one of oodlib's."""
    function = inspect.unwrap(function)
    definition = inspect.getsource(function).rstrip()
    if not function.__module__.startswith("oodlib."):
        return definition
    text = inspect.getsource(sys.modules[function.__module__])
    imports = [
        node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    lines = text.splitlines()[imports[0].lineno - 1 : imports[-1].end_lineno] if imports else []
    return "\n".join([*lines, "", "", definition]).lstrip()


def source(function: Callable) -> None:
    """Show a table's function with its imports. Paste it into a cell to change it."""
    from IPython.display import Markdown, display

    display(Markdown(f"````python\n{pasteable(function)}\n````"))
