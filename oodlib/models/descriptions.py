"""Building the untrained network that a profile or a command line names."""

from oodlib.models import published
from oodlib.models.network import Network, build


def build_network(description: str, num_classes: int, seed: int) -> Network:
    """`build`, where the name of a published network gives its architecture, untrained."""
    if description in published.NETWORKS:
        description = published.NETWORKS[description].architecture
    return build(description, num_classes, seed=seed)
