import pytest
import torch
from torch import nn
from torchvision.models import VisionTransformer

from oodlib import detectors, models


def test_features_are_what_the_last_linear_layer_gets():
    model = nn.Sequential(nn.Linear(4, 5), nn.ReLU(inplace=True), nn.Dropout(), nn.Linear(5, 3))
    x = torch.randn(6, 4)
    assert torch.allclose(models.features(model, x), model[0](x).relu())
    assert torch.allclose(models.features(model, x, layers=["0"]), model[0](x))
    assert model.training and not model[3]._forward_pre_hooks


def test_a_vision_transformer():
    vit = VisionTransformer(32, 8, 3, 2, 16, 32, num_classes=4).eval()
    nn.init.normal_(vit.heads.head.weight)
    x, y = torch.rand(60, 3, 32, 32), torch.arange(60) % 4
    class_token = models.features(vit, x)
    assert torch.allclose(vit.heads(class_token), vit(x), atol=1e-5)
    assert models.features(vit, x, layers="encoder.layers.encoder_layer_0").shape == (60, 16)

    detector = detectors.Mahalanobis(vit).fit(x, y)
    assert len(detector.layers) > 1
    assert detector.score(torch.zeros(1, 3, 32, 32)) > detector.score(x).max()


def test_bytes_floats_and_arrays_agree(classifier, digits):
    x = digits.test.inputs[:9]
    for same in (x / 255, x.numpy(), x.numpy() / 255):
        assert torch.allclose(models.logits(classifier, same), classifier(x / 255), atol=1e-4)


@pytest.mark.parametrize(
    "x, cause",
    [
        (torch.rand(2, 3, 32, 32), "trained on inputs of shape"),
        (torch.rand(2, 28, 28, 3), "channels go first"),
        (255 * torch.rand(2, 3, 28, 28), r"\[0, 1\]"),
        (torch.rand(3, 28, 28), "single input"),
    ],
)
def test_wrong_inputs_are_refused(classifier, x, cause):
    with pytest.raises(ValueError, match=cause):
        models.logits(classifier, x)


def test_shared_passes_run_the_model_once_and_change_no_score(classifier, digits):
    from oodlib import detectors

    train, test, seen = digits.train.draw(300), digits.test.inputs[:100], []
    chosen = [
        detectors.ODIN(classifier),
        detectors.MaxSoftmax(classifier),
        detectors.Mahalanobis(classifier, layers="last"),
        detectors.KNN(classifier),
    ]

    def scores():
        return torch.stack([d.fit(train.inputs, train.labels).score(test) for d in chosen])

    alone = scores()
    with classifier.register_forward_hook(lambda _, x, out: seen.append(len(out))):
        with models.shared_passes():
            assert torch.equal(scores(), alone)
            assert sum(seen) == 300 + 2 * 100 + 2  # ODIN's moved inputs; Mahalanobis's look at two
            with models.shared_passes():
                models.logits(classifier, test).zero_()
            assert sum(seen) == 300 + 2 * 100 + 2
            assert not torch.equal(chosen[1].score(test.flip(3)), alone[1])
            assert torch.equal(chosen[1].score(test), alone[1])
        seen.clear()
        models.logits(classifier, test)
        assert seen == [100]
