"""On an accelerator, the library gives what it gives on the CPU, and hands it back there."""

import pytest
import torch

from oodlib import attacks, corruptions, detectors, models, training

DETECTORS = [detectors.MaxSoftmax, detectors.ODIN, detectors.Mahalanobis, detectors.KNN]


def test_the_stand_in_notices_what_a_device_would(stand_in):
    here, there = torch.ones(3), torch.ones(3).to("mps")
    assert (there * 2).device.type == "mps" and (there.cpu() + here).device.type == "cpu"
    for mistake in (lambda: here + there, there.double, there.numpy, lambda: here[there.long()]):
        with pytest.raises((RuntimeError, TypeError), match="device"):
            mistake()
    with pytest.raises(RuntimeError, match="two devices"):
        torch.nn.Linear(3, 1)(there)


@pytest.mark.parametrize("kind", DETECTORS)
def test_a_detector_agrees_with_the_cpu_and_can_be_attacked(kind, classifier, digits, device):
    train, x = digits.train.draw(300), digits.test.inputs[:40]
    on_cpu, on_device = (
        kind(classifier, device=place).fit(train.inputs, train.labels).calibrate(x)
        for place in ("cpu", device)
    )
    assert torch.allclose(on_cpu.score(x), on_device.score(x), rtol=0.02, atol=0.02)
    targets = (digits.test.labels[:8] + 1) % 10
    result = attacks.open_world(on_device, classifier, x[:8], targets, steps=2, device=device)
    assert result.inputs.device.type == next(classifier.parameters()).device.type == "cpu"


def test_fastnet_trains_there_and_comes_back(digits, device):
    samples, outliers = digits.train.draw(64), torch.rand(16, 3, 28, 28)
    objective = training.Adversarial(training.Dustbin(outliers), steps=1, attack_outliers=True)
    untrained = models.build("fastnet", 10, widths=(24, 24, 24))
    model = training.train(untrained, samples, objective=objective, epochs=4, device=device)
    assert {t.device.type for t in model.state_dict().values()} == {"cpu"}
    assert not torch.equal(model.body.block1[0].weight, untrained.body.block1[0].weight)


def test_inputs_may_already_be_there(classifier, digits, device):
    x = digits.test.inputs[:8]
    assert torch.equal(
        corruptions.apply(x.to(device), "fog", 3).cpu(), corruptions.apply(x, "fog", 3)
    )
    found = models.logits(classifier, x.to(device), device=device)
    assert torch.allclose(found, models.logits(classifier, x, device="cpu"), atol=0.05)
