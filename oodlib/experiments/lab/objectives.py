"""The setting `objective`: losses of the user's own, each of which gets rows of its own."""

from collections.abc import Callable
from typing import Any

from oodlib import data, training
from oodlib.arguments import specs
from oodlib.arguments.specs import Spec


def parse(value: Any) -> Spec:
    """Check an objective: "module:Class" with options, an `Objective`, or its class."""
    if isinstance(value, Spec):
        return value
    own = specs.read("objective", value)
    if isinstance(own.target, training.Objective):
        if own.options:
            raise ValueError(f"An objective that is already built takes no options; got {own}.")
        return Spec(own.target, _options_of(own.target))
    if not (isinstance(own.target, type) and issubclass(own.target, training.Objective)):
        raise ValueError(
            "An objective is a subclass of training.Objective, as module:Class or in Python, "
            f"or an instance of one; got {value!r:.60}."
        )
    specs.check_options(own, supplied=["outliers"])
    return own


def _options_of(objective: training.Objective) -> dict[str, Any]:
    """The numbers and words that tell it, in a table, from another of its class."""
    return {
        name: value
        for name, value in vars(objective).items()
        if isinstance(value, str | int | float) and not name.startswith("_")
    }


def build(own: Spec, outliers: Callable[[], data.Samples]) -> training.Objective:
    """The objective itself. A class that has an argument `outliers` is given them."""
    if isinstance(own.target, training.Objective):
        return own.target
    supplied = {"outliers": outliers()} if own.takes("outliers") else {}
    return own.target(**supplied, **own.options)


def adds_dustbin(own: Spec) -> bool:
    """Whether its network has one more output, which means "reject"."""
    kind = own.target if isinstance(own.target, type) else type(own.target)
    return issubclass(kind, training.Dustbin)
