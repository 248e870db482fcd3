"""The two moons, and the two outlier sets of Fig. 1 of Abbasi et al."""

import numpy as np

from oodlib.arguments import validate
from oodlib.data.samples import Samples, as_tensor

# Each set is uniform over rectangles (centre x, centre y, width, height), placed as in the figure.
RECTANGLES = {
    "collapsed": [(3.0, -0.2, 1.0, 2.0)],
    "surrounding": [
        (-2.0, 0.0, 0.4, 2.4),
        (0.0, 1.6, 3.2, 0.4),
        (2.7, -0.4, 0.4, 2.4),
        (1.2, -1.8, 3.2, 0.4),
    ],
}


def moons(count: int = 500, *, noise: float = 0.1, seed: int = 0) -> Samples:
    """Two interleaved half circles in the plane, one class each."""
    from sklearn.datasets import make_moons

    points, labels = make_moons(count, noise=noise, random_state=seed)
    return Samples(as_tensor(points), as_tensor(labels), ("upper moon", "lower moon"))


def moon_outliers(layout: str, count: int = 200, *, seed: int = 0) -> Samples:
    """Outliers for the moons: "collapsed" into one blob, or "surrounding" them in four strips."""
    validate.all_known("outlier layout", [layout], RECTANGLES)
    validate.whole("count", count)
    rectangles = np.resize(RECTANGLES[layout], (count, 4))  # the points take them in turn
    centres, sides = rectangles[:, :2], rectangles[:, 2:]
    offsets = np.random.default_rng(seed).uniform(-0.5, 0.5, (count, 2))
    return Samples(as_tensor(centres + offsets * sides))
