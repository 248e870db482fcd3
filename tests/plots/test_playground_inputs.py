"""What a playground cannot run is refused in Python. tests/book tries the rest in a browser."""

import base64
import io

import PIL.Image
import pytest
import torch

from oodlib import data, detectors, models, plots
from oodlib.plots import markup

IMAGE = torch.zeros(1, 28, 28)


def a_cnn(shape=(1, 28, 28), classes=10):
    options = {"channels": shape[0], "width": 2}
    network = models.Network("tiny-cnn", classes, options, dustbin=True)
    network.classes, network.input_shape = tuple(map(str, range(classes))), shape
    return detectors.Dustbin(network)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": data.Samples(torch.zeros(4, 3), torch.arange(4) % 2)}, "in the plane"),
        ({"layouts": {}}, "at least one layout"),
        ({"probes": torch.zeros(4, 3)}, "probes must have shape"),
        ({"steps": 0}, "steps"),
    ],
)
def test_the_moons_playground_refuses(change, message):
    arguments = {
        "samples": data.moons(20),
        "layouts": {"collapsed": data.moon_outliers("collapsed", 4)},
        "probes": torch.zeros(1, 2),
    }
    with pytest.raises(ValueError, match=message):
        plots.moons_playground(**arguments | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"detectors": {"msp": detectors.MaxSoftmax(a_cnn().model)}}, "Dustbin"),
        ({"detectors": {"ten": a_cnn(), "four": a_cnn(classes=4)}}, "the same classes"),
        ({"detectors": {"colour": a_cnn((3, 28, 28))}}, "takes inputs of"),
        ({"images": {"colour": torch.zeros(3, 28, 28)}}, "must be grey"),
        (
            {
                "detectors": {"large": a_cnn((1, 64, 64))},
                "images": {"large": torch.zeros(1, 64, 64)},
            },
            "25 to 32 px",
        ),
        ({"epsilon": 8}, "epsilon"),
        ({"target": 10}, "number 10"),
    ],
)
def test_the_attack_playground_refuses(change, message):
    arguments = {"detectors": {"natural": a_cnn()}, "images": {"black": IMAGE}, "epsilon": 0.2}
    with pytest.raises(ValueError, match=message):
        plots.attack_playground(**arguments | change)


def test_the_resize_playground_refuses():
    detector = detectors.Energy(torch.nn.Flatten())
    images = torch.rand(20, 1, 2, 2)
    with pytest.raises(ValueError, match="no threshold"):
        plots.resize_playground(detector, {"a": images}, spectrum=list)
    detector.calibrate(images)
    for dials in ({}, {"a": images[:1]}, {"a": images[:2], "b": images[:3]}):
        with pytest.raises(ValueError, match="same number of steps"):
            plots.resize_playground(detector, dials, spectrum=list)


@pytest.mark.parametrize(("pixel", "level"), [(1.02, 255), (-0.02, 0)])
def test_a_pixel_just_out_of_range_does_not_wrap_in_a_picture(pixel, level):
    _, encoded = markup.data_url(torch.full((1, 2, 2), pixel)).split(",")
    assert PIL.Image.open(io.BytesIO(base64.b64decode(encoded))).getpixel((0, 0)) == level
