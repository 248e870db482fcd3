import pytest
import torch

from oodlib import models
from oodlib.models.wide_resnet import WideResNet


@pytest.mark.parametrize("depth, width, millions", [(28, 10, 36.5), (40, 4, 8.9), (16, 8, 11.0)])
def test_published_parameter_counts(depth, width, millions):
    with torch.device("meta"):
        model = WideResNet(10, depth=depth, width=width)
    assert round(sum(p.numel() for p in model.parameters()) / 1e6, 1) == millions


def test_default_is_wrn_28_10():
    with torch.device("meta"):
        assert sum(p.numel() for p in WideResNet(10).parameters()) == 36_479_194


@pytest.mark.parametrize("channels, side, width", [(3, 32, 2), (1, 64, 1)])
def test_feature_layers_keep_their_outputs_and_lead_to_the_head(channels, side, width):
    model = WideResNet(7, channels=channels, depth=16, width=width).eval()
    seen = []
    for name in WideResNet.feature_layers:
        layer = model.get_submodule(name)
        layer.register_forward_hook(lambda _, __, out: seen.append((out, out.clone())))
    logits = model(torch.rand(2, channels, side, side))

    assert [out.shape[1:3] for out, _ in seen] == [
        (16, side),
        (16 * width, side),
        (32 * width, side // 2),
        (64 * width, side // 4),
    ]
    assert all(torch.equal(out, copy) for out, copy in seen)
    assert seen[-1][0].min() >= 0
    assert logits.shape == (2, 7)
    torch.testing.assert_close(logits, model.head(seen[-1][0].mean((2, 3))))
    logits.sum().backward()
    assert all(p.grad.any() for p in model.parameters())


@pytest.mark.parametrize("depth", [4, 27, 30])
def test_invalid_depth_names_valid_ones(depth):
    with pytest.raises(ValueError, match="16, 22, 28"):
        models.build("wide-resnet", 10, depth=depth)


def test_invalid_width():
    with pytest.raises(ValueError, match="width"):
        models.build("wide-resnet", 10, width=0)
