import pytest
import torch

from oodlib import models
from oodlib.models.densenet import DenseNet


def test_published_parameter_counts():
    with torch.device("meta"):
        default, large = DenseNet(10), DenseNet(10, depth=250, growth=24)
    assert sum(p.numel() for p in default.parameters()) == 769_162
    assert round(sum(p.numel() for p in large.parameters()) / 1e6, 1) == 15.3


@pytest.mark.parametrize("channels, side", [(3, 32), (1, 64)])
def test_feature_layers_keep_their_outputs_and_lead_to_the_head(channels, side):
    model = DenseNet(7, channels=channels, depth=22, growth=5).eval()
    seen = []
    for name in DenseNet.feature_layers:
        layer = model.get_submodule(name)
        layer.register_forward_hook(lambda _, __, out: seen.append((out, out.clone())))
    logits = model(torch.rand(2, channels, side, side))

    # A block adds 15 channels: 10, (10 + 15) // 2, (12 + 15) // 2, 13 + 15.
    assert [out.shape[1:3] for out, _ in seen] == [
        (10, side),
        (12, side // 2),
        (13, side // 4),
        (28, side // 4),
    ]
    assert all(torch.equal(out, copy) for out, copy in seen)
    assert seen[-1][0].min() >= 0
    assert logits.shape == (2, 7)
    torch.testing.assert_close(logits, model.head(seen[-1][0].mean((2, 3))))
    logits.sum().backward()
    assert all(p.grad.any() for p in model.parameters())


@pytest.mark.parametrize("depth", [4, 99, 121])
def test_invalid_depth_names_valid_ones(depth):
    with pytest.raises(ValueError, match="10, 16, 22"):
        models.build("densenet", 10, depth=depth)


def test_invalid_growth():
    with pytest.raises(ValueError, match="growth"):
        models.build("densenet", 10, growth=0)
