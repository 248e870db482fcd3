import torch
from torch import nn

from oodlib import data, experiments, models
from oodlib.experiments import beyond


def test_a_backbone_that_sees_colour_against_one_that_does_not():
    def coloured(channels):
        x = 0.1 * torch.rand(len(channels), 3, 8, 8, generator=generator)
        x[range(len(channels)), channels] += 0.8
        return x

    def backbone(*layers):
        model = nn.Sequential(*layers, nn.Flatten())
        model.headless = True
        return model

    generator, labels = torch.Generator().manual_seed(0), [0, 1] * 10
    splits = data.Splits(*(data.Samples(coloured(labels), labels) for _ in range(3)))
    blind = backbone(nn.Threshold(1, 1))  # every pixel becomes 1
    table = beyond.backbone_table(
        models.build("mlp inputs=48 width=8", 2),
        {"colour": backbone(nn.AdaptiveAvgPool2d(1)), "blind": blind},
        splits,
        {"blue": coloured([2] * 10)},
        size=4,
        resamples=5,
    )
    value = table.set_index(["series", "metric"])["value"]
    assert [value[name, "accuracy"] for name in ("scratch", "colour", "blind")] == [1, 1, 0.5]
    assert (value["colour", "fpr"], value["colour", "auroc"]) == (0, 1)
    assert (value["blind", "fpr"], value["blind", "auroc"]) == (1, 0.5)


def test_the_record_that_the_chapter_shows_is_there():
    recorded = experiments.against_paper("backbones", study="pretrained")
    assert set(recorded["series"]) == {"scratch", "microsoft/resnet-50", "facebook/dinov2-small"}
