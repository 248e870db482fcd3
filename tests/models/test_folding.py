import pytest
import torch
from torch import nn

from oodlib import models
from oodlib.models.folding import folded

NETWORKS = [("fastnet", {}), ("tiny-cnn", {}), ("wide-resnet", {"depth": 10, "width": 1})]


@pytest.mark.parametrize("lowest", [0.5, -1])
@pytest.mark.parametrize("name, options", NETWORKS)
def test_folding_keeps_the_logits_and_the_model(name, options, lowest):
    model, generator = models.build(name, 5, **options), torch.Generator().manual_seed(0)
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]
    for norm in norms:
        norm.weight.data.uniform_(lowest, 2, generator=generator)
        for tensor in (norm.bias.data, norm.running_mean, norm.running_var):
            tensor.uniform_(0.5, 1.5, generator=generator)
    x = torch.rand(4, 3, 32, 32, generator=generator)
    expected, fewer = models.logits(model, x), folded(model)
    assert torch.allclose(models.logits(fewer, x), expected, rtol=1e-4, atol=1e-5)
    assert torch.equal(models.logits(model, x), expected)
    if name == "fastnet":
        left = sum(isinstance(layer, nn.BatchNorm2d) for layer in fewer.modules())
        assert left == (0 if lowest > 0 else 3)
