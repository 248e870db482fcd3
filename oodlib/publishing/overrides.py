"""From the text of ``-p NAME VALUE`` to the value that a notebook is given.

A chapter hands its own parameters to `experiments.configure`, which reads text. A parameter that a
reader has added is used directly, so it is given the type of its default.
"""

import ast
from collections.abc import Mapping
from typing import Any

from oodlib.arguments import validate
from oodlib.publishing.notebooks import Notebook, parameters_of


def typed(notebook: Notebook, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values to run the notebook with. A name that it does not have is refused."""
    defaults = {}
    for cell in notebook.cells:
        for name, assignment in parameters_of(cell).items():
            defaults[name] = assignment.value
    validate.all_known("parameter", given, defaults)

    configured = _configured(notebook)
    values = dict(given)
    for name, value in given.items():
        if isinstance(value, str) and name not in configured:
            values[name] = _like(defaults[name], name, value)
    return values


def _configured(notebook: Notebook) -> set[str]:
    """The variables that the notebook hands to `configure`."""
    names: set[str] = set()
    for cell in notebook.cells:
        try:
            nodes = ast.walk(ast.parse(cell.source))
        except SyntaxError:  # prose, or IPython's own syntax
            continue
        for node in nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("configure"):
                names.update(ast.unparse(keyword.value) for keyword in node.keywords)
    return names


def _like(default: ast.expr | None, name: str, text: str) -> Any:
    """`text` as a value of the same kind as the default."""
    constant = default.value if isinstance(default, ast.Constant) else None
    if isinstance(constant, str):
        return text
    if text == "None":
        return None
    if isinstance(constant, bool):
        if text.lower() not in ("true", "false"):
            raise ValueError(f"{name} must be true or false; got {text!r}.")
        return text.lower() == "true"
    if isinstance(constant, float):
        return float(validate.fraction(name, text))
    if isinstance(constant, int):
        return validate.fraction(name, text)

    value = _guess(name, text)
    if isinstance(default, ast.List | ast.Tuple):
        if not isinstance(value, list | tuple):
            raise ValueError(f"{name} must be a list, as [1, 2] or ['a', 'b']; got {text!r}.")
        return list(value)
    return value


def _guess(name: str, text: str) -> Any:
    """A Python literal, a fraction such as 8/255, or else the text itself."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        pass
    try:
        return validate.fraction(name, text)
    except ValueError:
        return text
