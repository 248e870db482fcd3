"""Showing the user's own names as they are.

The tables and figures of `plots` give our names their titles: "odin" becomes "ODIN", and "other"
becomes "Not in the paper". A user's folder may be called either, so each of the user's names gets
an invisible mark, which makes it unlike any of ours.
"""

from pathlib import PurePath

from oodlib.audit.measuring import Audit
from oodlib.data import loading
from oodlib.detectors import methods

INVISIBLE = "\N{WORD JOINER}"


def own(name: str) -> str:
    """A user's name, marked. An absolute path needs no mark, and `plots` shows only its end."""
    return name if PurePath(name).is_absolute() else INVISIBLE + name


def unmarked(text: str) -> str:
    """Finished text without the marks, so that a name can be searched for and copied."""
    return text.replace(INVISIBLE, "")


def of_task(audit: Audit) -> str:
    """The task's name, marked unless it is one of our sets."""
    name = audit.subject.task.name
    return name if loading.is_named(name) else own(name)


def of_sets(audit: Audit) -> dict[str, str]:
    """Each OOD set's name, marked unless it is one of our sets under our name for it."""
    shown = {}
    for name, ood_set in audit.sets.items():
        is_ours = ood_set.source == name and loading.is_named(name)
        shown[name] = name if is_ours else own(name)
    return shown


def of_detectors(audit: Audit) -> dict[str, str]:
    """Each detector's name, marked if it is that of the user's class."""
    shown = {}
    for choice in audit.plan.detectors:
        name = methods.name_of(choice)
        shown[name] = name if isinstance(choice, str) else own(name)
    return shown
