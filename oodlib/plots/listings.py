"""Showing a function's source in a notebook, ready to be copied into a cell."""

import ast
import inspect
import sys
from collections.abc import Callable


def pasteable(function: Callable) -> str:
    """The source of a function, after the imports of its file if it is one of oodlib's."""
    definition = inspect.getsource(function).rstrip()
    if not function.__module__.startswith("oodlib."):
        return definition
    file = ast.parse(inspect.getsource(sys.modules[function.__module__]))
    imports = [node for node in file.body if isinstance(node, ast.Import | ast.ImportFrom)]
    return "\n".join([*map(ast.unparse, imports), "\n", definition])


def source(function: Callable) -> None:
    """Show a table's function with its imports. Paste it into a cell to change it."""
    from IPython.display import Markdown, display

    display(Markdown(f"````python\n{pasteable(function)}\n````"))
