"""Files become inputs as the ID data's did."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from oodlib import data, detectors


def write_images(folder, levels):
    Path(folder).mkdir()
    for level in levels:
        Image.fromarray(np.full((8, 8), level, np.uint16)).save(f"{folder}/{level}.png")


def test_a_saved_detector_keeps_the_white_level_of_its_set():
    write_images("twelve-bit", range(100, 4095, 190))
    write_images("dark", [819])  # a fifth of 4095; alone, it would pass for 10 bits
    detectors.Energy(nn.Flatten()).calibrate(data.load("twelve-bit", size=8)).save("file")

    detector = detectors.load("file", nn.Flatten())
    assert torch.equal(detector.read("dark"), torch.full((1, 3, 8, 8), 51, dtype=torch.uint8))
    assert detector.accepts(data.load("dark", size=8, white=4095))
    with pytest.raises(ValueError, match="white=4095"):
        detector.score(data.load("dark", size=8))


def test_samples_bring_their_labels(classifier, train, letters):
    of_samples = detectors.Mahalanobis(classifier).fit(train)
    of_tensors = detectors.Mahalanobis(classifier).fit(train.inputs, train.labels)
    assert torch.equal(of_samples.score(letters), of_tensors.score(letters))
