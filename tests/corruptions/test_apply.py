import numpy as np
import pytest
import torch
import torch.nn.functional as F

from oodlib.corruptions import GROUPS, NAMES, apply

NOT_RANDOM = {"scale", "gaussian_blur", "defocus_blur", "zoom_blur", "pixelate", "jpeg_compression"}
NOT_RANDOM |= set(GROUPS["photometric"])


def images(*shape):
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def test_names():
    sizes = {group: len(names) for group, names in GROUPS.items()}
    assert sizes == {"geometric": 4, "blurring": 6, "noise": 5, "photometric": 3, "weather": 4}
    assert sum(GROUPS.values(), ()) == NAMES
    assert len(set(NAMES)) == 22


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_alone_fixes_the_result(name):
    x, state = images(16, 3, 32, 32), torch.get_rng_state()
    first = apply(x, name, 3, seed=1)
    assert torch.equal(first, apply(x, name, 3, seed=1))
    assert torch.equal(first, apply(x, name, 3, seed=2)) == (name in NOT_RANDOM)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", sorted(set(NAMES) - NOT_RANDOM))
def test_each_image_has_its_own_draw(name):
    copies = images(1, 3, 32, 32).expand(16, -1, -1, -1)
    result = apply(copies, name, 3)
    assert (result != result[0]).any()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(2, 1, 28, 28), (3, 3, 29, 70), (1, 3, 64, 48), (1, 1, 131, 97)])
def test_bytes_and_floats_agree_at_every_size_and_severity(name, shape):
    x = images(*shape)
    floats = x / 255
    for severity in range(1, 6):
        result, from_floats = apply(x, name, severity), apply(floats, name, severity)
        assert (result.shape, result.dtype) == (shape, torch.uint8)
        assert from_floats.dtype == torch.float32
        assert torch.equal(from_floats, result / 255)
        assert torch.equal(result, x) == (name == "saturate" and shape[1] == 1)
    assert torch.equal(x, images(*shape))
    assert torch.equal(floats, x / 255)


@pytest.mark.parametrize("name", NAMES)
def test_black_and_white_images_stay_finite(name):
    x = torch.stack([torch.zeros(3, 28, 28), torch.ones(3, 28, 28)])
    assert all(apply(x, name, severity).isfinite().all() for severity in (1, 5))


# Elastic trades one kind of warp for another, saturate first drains colour and then adds it,
# and spatter turns from water to mud.
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"elastic_transform", "saturate", "spatter"}))
@pytest.mark.parametrize("side", [32, 64])
def test_distortion_grows_with_severity(name, side):
    x = F.interpolate(images(8, 3, 8, 8) / 255, side, mode="bilinear")
    mild, medium, harsh = ((apply(x, name, s) - x).square().mean() for s in (1, 3, 5))
    assert 0 < mild < harsh
    # Glass shuffles once at severities 1 to 3, and frost's dimming offsets the light it adds.
    assert mild < medium < harsh or name in ("glass_blur", "frost")


def test_chunks_cover_the_batch_and_do_not_repeat_their_noise():
    x = images(150, 1, 32, 32)
    alone = torch.cat([apply(image[None], "brightness", 2) for image in x])
    assert torch.equal(apply(x, "brightness", 2), alone)
    noisy = apply(torch.full_like(x, 128), "gaussian_noise", 1)
    assert len(noisy.unique(dim=0)) == len(x)


def test_arrays_and_tensors_as_people_have_them():
    x = images(2, 3, 32, 32)
    expected = apply(x, "gaussian_noise", 2)
    backwards = x.flip(3).numpy()[..., ::-1]
    backwards.flags.writeable = False
    for same in (backwards, x.contiguous(memory_format=torch.channels_last)):
        assert torch.equal(apply(same, "gaussian_noise", np.int64(2), seed=np.int64(0)), expected)
    for same in ((x.numpy() / 255), (x / 255).requires_grad_()):
        assert torch.equal(apply(same, "gaussian_noise", 2), expected / 255)
    assert apply((x / 255).half(), "fog", 1).dtype == torch.float32
    assert not apply(torch.full((1, 1, 28, 28), -1e-7), "shot_noise", 1).any()


@pytest.mark.parametrize(
    "change, message",
    [
        ({"name": "gausian_noise"}, "Did you mean 'gaussian_noise'"),
        ({"name": None}, "Choose from: .*fog"),
        *(({"severity": severity}, "severity") for severity in (0, 6, 2.5, True, "3")),
        *(({"seed": seed}, "seed") for seed in (-1, 0.5, None)),
        ({"x": [[0.5]]}, "N x C x H x W"),
        ({"x": torch.zeros(1, 32, 32, 3)}, "channels go first"),
        ({"x": torch.zeros(1, 4, 32, 32)}, "1 or 3 channels"),
        ({"x": torch.zeros(1, 3, 32, 27)}, "at least 28 px"),
        ({"x": torch.zeros(1, 3, 32, 32, dtype=torch.int64)}, "uint8, or float"),
        ({"x": torch.full((1, 3, 32, 32), 255.0)}, r"\[0, 1\]"),
        ({"x": torch.full((1, 3, 32, 32), -0.1)}, r"\[0, 1\]"),
        ({"x": F.pad(torch.zeros(1, 3, 32, 32), (0, 1), value=torch.nan)}, "NaN"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        apply(**{"x": torch.zeros(1, 3, 32, 32), "name": "fog", "severity": 1, **change})
