"""Other set-ups: faiss on Windows, and torchvision's way of cropping."""

import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

from oodlib import data, nearest_neighbours


def test_windows_never_loads_faiss(monkeypatch):
    monkeypatch.setattr(nearest_neighbours, "_search_faiss", lambda *_: pytest.fail("used faiss"))
    points = torch.tensor([[0.0], [1.0], [5.0]])
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        _, indices = nearest_neighbours.nearest(points, torch.tensor([[4.0]]), 2)
    assert indices.tolist() == [[2, 1]]


def test_crop_is_a_resize_and_then_a_centre_crop():
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(90, 90, 3), dtype="uint8"))
    image.save("photo.png")
    steps = [transforms.Resize(32), transforms.CenterCrop(28), transforms.PILToTensor()]
    [found] = data.load("photo.png", size=28, crop=0.875).inputs
    assert torch.equal(found, transforms.Compose(steps)(image))
    with pytest.raises(ValueError, match="crop"):
        data.load("photo.png", crop=0)
