"""Models as people have them: other outputs, no head, and other layouts."""

import errno
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import pytest
import timm
import torch
import transformers
from safetensors.torch import save_file
from torch import nn
from torchvision.models import SwinTransformer, VisionTransformer

from oodlib import detectors, models

X = torch.rand(6, 4, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    "packed",
    [
        lambda z: SimpleNamespace(logits=z),
        lambda z: {"loss": None, "logits": z},
        lambda z: namedtuple("Outputs", "aux logits")(None, z),
        lambda z: (z,),
    ],
)
def test_logits_are_unpacked(packed):
    model = nn.Linear(4, 3)
    expected = detectors.ODIN(model).score(X)
    model.register_forward_hook(lambda module, x, z: packed(z))
    assert torch.equal(detectors.ODIN(model).score(X), expected)


@pytest.mark.parametrize("after", [nn.Identity(), nn.Flatten(0)])
def test_one_logit_is_two_classes(after):
    model = nn.Sequential(nn.Linear(4, 1), after)
    z = model(X).detach().flatten()
    assert torch.equal(models.logits(model, X), z[:, None])
    with pytest.raises(ValueError, match="binary=True"):
        detectors.MaxSoftmax(model).score(X)
    model = models.wrap(model, mean=0, std=1, binary=True)
    assert torch.allclose(models.logits(model, X).softmax(1)[:, 1], z.sigmoid())
    assert torch.allclose(detectors.MaxSoftmax(model).score(X).float(), -z.abs(), atol=1e-6)
    unclipped = detectors.ReAct(model, percentile=1).fit(X)
    assert torch.allclose(unclipped.score(X), detectors.Energy(model).score(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_gives_logits_and_says_why_it_gives_no_features():
    model = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 3))
    scripted = torch.jit.trace(model, X)
    assert torch.allclose(detectors.ODIN(scripted).score(X), detectors.ODIN(model).score(X))
    for kind in (detectors.KNN, detectors.Mahalanobis, detectors.ReAct):
        with pytest.raises(ValueError, match="TorchScript hides"):
            kind(scripted).fit(X, [0, 1] * 3)


def test_a_model_with_no_head_is_read_at_its_embedding(saved_models):
    x = torch.rand(4, 3, 28, 28)
    of_torchvision = VisionTransformer(28, 14, 1, 1, 8, 32)
    of_torchvision.heads = nn.Identity()
    of_timm = timm.create_model("test_vit", img_size=28, patch_size=14, num_classes=0)
    of_transformers = transformers.AutoModel.from_pretrained(saved_models / "dino")
    for model in (of_torchvision, of_timm, of_transformers, nn.Sequential(of_timm)):
        output = model.eval()(x)
        embedding = getattr(output, "pooler_output", output)
        assert torch.allclose(models.features(model, x), embedding, atol=1e-5)
        assert detectors.Mahalanobis(model).fit(x).layers is None
        with pytest.raises(ValueError, match="no classifier's head"):
            detectors.Energy(model)
    with_a_head = nn.Sequential(of_timm, nn.Linear(of_timm.num_features, 2))
    assert models.logits(with_a_head, x).shape == (4, 2)


@pytest.mark.parametrize("shape", [(16, 16), (32, 32), (16, 48)])
def test_swins_stages_are_averaged_over_space(shape):
    """At 32 px, the first stage has as many rows and columns as channels."""
    swin = SwinTransformer([4, 4], 8, [1, 1], [1, 1], [2, 2], num_classes=3).eval()
    x = torch.rand(4, 3, *shape)
    expected = {
        "features.0.0": swin.features[0][0](x).mean((2, 3)),
        "features.1": swin.features[:2](x).mean((1, 2)),
        "features.3": swin.features(x).mean((1, 2)),
    }
    for layer, features in expected.items():
        assert torch.allclose(models.features(swin, x, layers=layer), features, atol=1e-5)
    stepping = detectors.Mahalanobis(swin, layers="features.3", epsilon=1e-3).fit(x, [0, 0, 1, 1])
    assert stepping.gaussians[0][0].shape == (16, 16) and stepping.score(x).shape == (4,)


def test_a_file_that_is_not_ours_is_called_what_it_is():
    torch.save({"weight": X}, "weights.pth")
    save_file({"weight": X}, "bare.safetensors")
    detectors.KNN(None, k=1).fit(X).save("knn.safetensors")
    for name, cause in {
        "weights.pth": "no safetensors file.*a pickle.*package.module:function",
        "bare.safetensors": "lacks the architecture",
        "knn.safetensors": "it is a detector",
        ".": "no safetensors file.*models.pretrained",
    }.items():
        with pytest.raises(ValueError, match=cause):
            models.load(name)


def test_a_full_disk_is_named_and_leaves_nothing(monkeypatch):
    def fill(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(OSError, match="Cannot write mine.safetensors: No space.*Free some"):
        models.save(models.build("mlp", 2), "mine.safetensors")
    assert not list(Path().iterdir())
