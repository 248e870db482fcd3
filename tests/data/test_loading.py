"""Names, paths, splits and limits."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from oodlib import data
from oodlib.data import loading
from oodlib.data.formats import images


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["cifar-10", "test"], {}, "Did you mean 'cifar10'"),
        (["no/such/folder"], {}, "does not exist"),
        ([""], {}, "Unknown data set"),
        ([np.zeros(3)], {}, "a name or a path"),
        (["faces"], {}, "must be one of 'train', 'test'; got None"),
        (["faces", "val"], {}, "split of faces .* got 'val'"),
        (["faces", "test"], {"size": 0}, "size must be"),
        (["faces", "test"], {"resize": "alias"}, "Did you mean 'aliased'"),
        (["faces", "test"], {"sound": 16_000}, "SoundFormat"),
        (["cifar100-disjoint", "test"], {}, "oodlib data fetch cifar100`"),
        (["imagenet"], {}, r"Log in at .*ILSVRC2012_img_val\.tar"),
        (["flickr-photos-large"], {}, "It has no download"),
    ],
)
def test_mistakes_name_their_cause(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        data.load(*arguments, **options)


def test_a_data_folder_that_is_not_there(monkeypatch):
    monkeypatch.setenv("OODLIB_DATA", "misspelt")
    with pytest.raises(ValueError, match="misspelt .* does not exist"):
        data.load("cifar10", "test")


def test_a_stand_in_is_offered_only_for_a_missing_set_and_never_loaded_in_its_name(home, pictures):
    assert loading.or_stand_in("svhn") == "svhn" and not loading.available("svhn")
    pictures(home, {"gtsrb10/stop": [1]})
    assert loading.or_stand_in("svhn") == "gtsrb10"
    with pytest.raises(ValueError, match="svhn is not in"):
        data.load("svhn")
    pictures(home, {"svhn/0": [1]})
    assert loading.or_stand_in("svhn") == "svhn"


def test_a_name_wins_over_a_folder(tmp_path, pictures, monkeypatch):
    monkeypatch.chdir(pictures(tmp_path, {"faces": [1]}))
    assert len(data.load("faces", "test")) == 50 and len(data.load("./faces")) == 1


def test_kinds(tmp_path, picture, tone):
    np.save(tmp_path / "a.npy", np.eye(2))
    sources = [picture(tmp_path / "a.png"), tone(tmp_path / "a.wav"), tmp_path / "a.npy"]
    kinds = [loading.Reader(one).listing(None).kind for one in sources]
    assert kinds == ["images", "sounds", "vectors"]
    with pytest.raises(ValueError, match="holds images, not sounds"):
        data.waveforms(sources[0], None, 1)


def test_the_memory_limit_is_checked_before_anything_is_decoded(tmp_path, monkeypatch):
    (tmp_path / "not read.png").touch()
    with pytest.raises(ValueError, match="7.5 GB of memory, and the limit is 4 GB"):
        data.load(tmp_path, size=50_000)
    np.savez_compressed(tmp_path / "a.npz", np.zeros((1000, 1000)))
    monkeypatch.setenv("OODLIB_MAX_GB", "0.0001")
    for source, split in [(tmp_path / "a.npz", None), ("faces", "test"), ("uniform", "test")]:
        with pytest.raises(ValueError, match="raise OODLIB_MAX_GB"):
            data.load(source, split)
    monkeypatch.setenv("OODLIB_MAX_GB", "plenty")
    with pytest.raises(ValueError, match="must be a number"):
        data.load(tmp_path)


@pytest.mark.parametrize("shape", [(10**6, 10**4), (10**7, 40, 40)], ids=["vectors", "images"])
def test_a_huge_array_is_refused_from_its_header(monkeypatch, shape):
    np.save("huge.npy", np.eye(2))
    huge = np.broadcast_to(np.float32(1), shape)
    monkeypatch.setattr(images, "peak", pytest.fail)
    monkeypatch.setattr(np.lib.format, "open_memmap", lambda *_: huge)
    with pytest.raises(ValueError, match="GB of memory"):
        data.load("huge.npy")


def test_the_typical_side_is_that_of_the_stored_images(tmp_path, picture):
    for name, size in {"a": (9, 50), "b": (300, 20), "c": (400, 400)}.items():
        picture(tmp_path / f"{name}.png", size=size)
    assert (loading.typical_side(tmp_path), loading.typical_side("faces")) == (20, 25)


@pytest.mark.parametrize("shape", [(3, 6, 6), (1, 6, 6)])
def test_loading_reading_and_scoring_give_the_same_inputs(tmp_path, shape):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    Image.fromarray(pixels).save(file := tmp_path / "a.png")
    np.save(bundle := tmp_path / "b.npy", pixels[None])
    (broken := tmp_path / "c.png").touch()
    small = ImageOps.fit(Image.fromarray(pixels), (8, 8), Image.BILINEAR).crop((1, 1, 7, 7))
    expected = np.atleast_3d(small.convert("RGB" if shape[0] == 3 else "L")).transpose(2, 0, 1)

    options = data.load(file, size=6, crop=0.75).preprocessing
    found = dict(loading.each_input([file, bundle, broken], shape, options))
    assert np.array_equal(found[str(file)], expected)
    assert np.array_equal(found[f"{bundle}[0]"], expected)
    assert np.array_equal(loading.read(file, shape, options)[0], expected)
    assert "c.png" in str(found[str(broken)])
    with pytest.raises(ValueError, match=r"the detector takes \(5,\)"):
        loading.read(file, (5,), {})


def test_a_models_own_processor_sees_the_files_own_pixels(tmp_path, picture):
    def processor(image):
        return np.full((3, 4, 2), image.width, np.uint8)

    x = data.load(picture(tmp_path / "a.png", size=(70, 9)), crop=processor).inputs
    assert x.shape == (1, 3, 4, 2) and x.unique().tolist() == [70]
