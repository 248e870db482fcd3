"""The 19 corruptions of CIFAR-10-C.

imagecorruptions has the constants of ImageNet-C, so ours are replaced by its own at severity 2.
"""

import copy
from unittest import mock

import numpy as np
import torch
from harness import Work

from oodlib import corruptions

SEVERITY = 2
EXACT = {  # these draw nothing at random, so the pixels can be compared
    "gaussian_blur": 2,
    "defocus_blur": (4, 0.5),
    "pixelate": 0.5,
    "jpeg_compression": 18,
    "brightness": 0.2,
    "contrast": 0.3,
    "saturate": (0.1, 0),
}
RANDOM = {  # of these, only the mean size of the change can
    "gaussian_noise": 0.12,
    "shot_noise": 25,
    "impulse_noise": 0.06,
    "speckle_noise": 0.2,
    "glass_blur": (0.9, 2, 1),
    "motion_blur": (15, 5),
    "fog": (2, 2),
    "snow": (0.2, 0.3, 2, 0.5, 12, 4, 0.7),
    "elastic_transform": (16.25 * 0.005, 0.01, 0),
}
# Timed, but not compared. We draw our own frost and drops, and the peer rounds each zoom's crop to
# whole pixels, which at 32 px moves the picture off centre.
DIFFERENT = {"frost": (0.8, 0.6), "spatter": (0.65, 0.3, 3, 0.68, 0.6, False), "zoom_blur": 1.15}
CONSTANTS = EXACT | RANDOM | DIFFERENT


def ours(inputs, size):
    x = inputs.outliers[:size]
    table = copy.deepcopy(corruptions._CORRUPTIONS)
    for name, constants in CONSTANTS.items():
        parameters = table[name].at_32_px
        values = constants if isinstance(constants, tuple) else [constants]
        for parameter, value in zip(list(parameters), values, strict=True):
            parameters[parameter] = (value,) * 5

    @mock.patch.dict(corruptions._CORRUPTIONS, table)
    def work():
        return {"": x} | {name: corruptions.apply(x, name, SEVERITY) for name in CONSTANTS}

    return work


def imagecorruptions(inputs, size):
    from imagecorruptions import corrupt

    x = inputs.outliers[:size].permute(0, 2, 3, 1).contiguous().numpy()
    corrupt(x[0], SEVERITY, "glass_blur")  # it compiles on first use

    def each(name):
        corrupted = np.stack([corrupt(image, SEVERITY, name) for image in x])
        return torch.from_numpy(corrupted).permute(0, 3, 1, 2)

    return lambda: {name: each(name) for name in CONSTANTS}


def check(ours, theirs):
    def distance(a, b):
        return float((a.float() - b.float()).abs().mean())

    levels = {name: distance(ours[name], theirs[name]) for name in EXACT}
    sizes = {
        name: abs(distance(ours[name], ours[""]) / distance(theirs[name], ours[""]) - 1)
        for name in RANDOM
    }
    pixel, size = max(levels, key=levels.get), max(sizes, key=sizes.get)
    text = f"within {levels[pixel]:.1f} grey levels ({pixel}) and {sizes[size]:.0%} ({size})"
    return levels[pixel] < 1.5 and sizes[size] < 0.1, text


SIDES = {"oodlib": ours, "imagecorruptions": imagecorruptions}
WORKS = {"corruptions": Work(SIDES, (1, 100, 1000), check)}
