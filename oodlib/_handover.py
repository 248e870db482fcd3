"""How a running notebook hands its parameters and its tables to ``oodlib run``.

Each is an output of a type that no viewer shows. The command takes them out of the notebook again.
"""

import os
import sys

VARIABLE = "OODLIB_HAND_OVER"
PARAMETERS = "application/vnd.oodlib.parameters+json"
TABLE = "text/vnd.oodlib.table+csv"


def is_wanted() -> bool:
    """Whether this is a notebook that ``oodlib run`` has started."""
    ipython = sys.modules.get("IPython")
    in_a_notebook = ipython is not None and ipython.get_ipython() is not None
    return in_a_notebook and VARIABLE in os.environ


def send(kind: str, content: str | dict) -> None:
    """Add an output of this kind to the cell that is running."""
    from IPython.display import display

    display({kind: content}, raw=True)
