"""The colour of each set, series and detector, the same in every chapter."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import seaborn as sns

PALETTE = sns.color_palette("colorblind").as_hex()
PALETTE[8] = "#BDB214"  # its own yellow is too pale for a thin line on white
BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY = PALETTE
INK = "#222222"

#: Names that never share a chart may share a colour.
NAMES_BY_COLOUR = {
    INK: ["", "vanilla", "ID", "roughness"],
    BLUE: [
        "cifar100",
        "cifar100-disjoint",
        "glyphs",
        "esc50",
        "synth-effects",
        "most",
        "most-protective",
        "surrounding",
        "imagenet",
        "imagenet-sample",
        "odin",
        "antialiased",
    ],
    ORANGE: [
        "scribbles",
        "synth-voices",
        "internet-photos",
        "flickr-photos",
        "deep-svdd",
        "unseen-crops",
    ],
    GREEN: ["tiny-imagenet", "letters", "characters", "voc12", "imagenet-objects", "autoencoder"],
    RED: [
        "svhn",
        "gtsrb10",
        "dashes",
        "speech-commands",
        "synth-beeps",
        "least",
        "collapsed",
        "mahalanobis",
        "aliased",
    ],
    PURPLE: ["fgs", "mnist", "digits", "knn", "crops"],
    BROWN: ["lsun", "intel-scenes", "photos", "tut", "outlier-exposure", "outlier-crops"],
    PINK: ["uniform", "a-cnn"],
    GREY: ["gaussian", "gaussian-narrow", "white-noise", "msp"],
    YELLOW: ["isun", "surfaces", "textures", "energy"],
    SKY: ["cifar10", "faces", "agnostophobia"],
}
COLOURS = {name: colour for colour, names in NAMES_BY_COLOUR.items() for name in names}


def colours(names: Iterable[Any]) -> dict[Any, str]:
    """Each name's colour in the book, as seaborn's ``palette=`` takes them.

    A name that has no colour of its own gets one that the others leave free.
    """
    own = {name: COLOURS.get(name) for name in names}
    free = [colour for colour in PALETTE if colour not in own.values()]
    spare = cycle(free or PALETTE)
    return {name: colour or next(spare) for name, colour in own.items()}
