"""Building the untrained network that a profile, a notebook or a command line names."""

import math
from typing import Any

from torch import nn

from oodlib.arguments import specs
from oodlib.arguments.specs import Spec
from oodlib.hardware import devices
from oodlib.models import published
from oodlib.models.network import build

#: One of our networks with its options, as "densenet depth=22"; or the user's own.
Description = str | Spec


def parse(value: Any) -> Description:
    """Check a network of the user's: "module:name" with options, a class, a function or a module.

    The name of one of ours is returned as it is.
    """
    own = specs.read("network", value)
    if isinstance(own.target, str):
        return value
    if isinstance(own.target, nn.Module):
        if own.options:
            raise ValueError(f"A network that is already built takes no options; got {own}.")
    elif callable(own.target):
        specs.check_options(own, supplied=["num_classes"])
    else:
        raise ValueError(
            "A network is one name, an nn.Module, or a class or function that builds one; "
            f"got {value!r:.60}."
        )
    return own


def has_fixed_outputs(description: Description) -> bool:
    """Whether it is a network of the user's that cannot be built for another number of classes."""
    if isinstance(description, str):
        return False
    return isinstance(description.target, nn.Module) or not description.takes("num_classes")


def build_network(
    description: Description,
    num_classes: int,
    seed: int,
    *,
    input_shape: tuple[int, ...] | None = None,
) -> nn.Module:
    """`build`, where the name of a published network gives its architecture, untrained.

    An "mlp" with no option `inputs` is sized for `input_shape`, the shape of one sample.
    """
    if isinstance(description, Spec):
        return _build_own(description, num_classes, seed)
    if description in published.NETWORKS:
        description = published.NETWORKS[description].architecture
    if input_shape and description.split()[:1] == ["mlp"] and "inputs=" not in description:
        description += f" inputs={math.prod(input_shape)}"
    return build(description, num_classes, seed=seed)


def _build_own(own: Spec, num_classes: int, seed: int) -> nn.Module:
    if isinstance(own.target, nn.Module):
        return own.target  # training works on a copy
    supplied = {"num_classes": num_classes} if own.takes("num_classes") else {}
    with devices.seeded(seed):
        network = own.target(**supplied, **own.options)
    if not isinstance(network, nn.Module):
        raise ValueError(f"The network {own} returned {type(network).__name__}, not an nn.Module.")
    return network
