"""Building a network from one line of text, as a profile or a command line gives it."""

import ast

from oodlib.models import published
from oodlib.models.network import Network, build


def build_network(description: str, num_classes: int, seed: int) -> Network:
    """Build a network from its name and options, as in "densenet depth=22 growth=8".

    The name of a published network gives its architecture, untrained.
    """
    if description in published.NETWORKS:
        description = published.NETWORKS[description].architecture
    name, *words = description.split() or [""]
    options = {}
    for word in words:
        option, _, text = word.partition("=")
        try:
            options[option] = ast.literal_eval(text)
        except (ValueError, SyntaxError):
            raise ValueError(
                f"Write options as 'densenet depth=22'; got {description!r}."
            ) from None
    return build(name, num_classes, seed=seed, **options)
