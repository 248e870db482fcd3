"""Names, paths, splits and limits."""

import numpy as np
import pytest

from oodlib import data
from oodlib.data import loading


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["cifar-10", "test"], {}, "Did you mean 'cifar10'"),
        (["no/such/folder"], {}, "does not exist"),
        ([""], {}, "Unknown data set"),
        ([np.zeros(3)], {}, "a name or a path"),
        (["faces"], {}, "needs a split. Choose from: train, test"),
        (["faces", "val"], {}, "no split 'val'"),
        (["faces", "test"], {"size": 0}, "size must be"),
        (["faces", "test"], {"resize": "alias"}, "Did you mean 'aliased'"),
        (["faces", "test"], {"sound": 16_000}, "SoundFormat"),
        (["cifar100-disjoint", "test"], {}, "oodlib data fetch cifar100`"),
        (["imagenet"], {}, r"Log in at .*ILSVRC2012_img_val\.tar"),
        (["gtsrb10"], {}, "It has no download"),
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
    sources = [picture(tmp_path / "a.png"), tone(tmp_path / "a.wav"), tmp_path / "a.npy", "esc50"]
    assert list(map(loading.kind, sources)) == ["images", "sounds", "vectors", "sounds"]
    with pytest.raises(ValueError, match="holds images, not sounds"):
        data.waveforms(sources[0], None, 1)


def test_the_memory_limit_is_checked_before_anything_is_decoded(tmp_path, monkeypatch):
    (tmp_path / "not read.png").touch()
    with pytest.raises(ValueError, match="7.5 GB of memory, and the limit is 4 GB"):
        data.load(tmp_path, size=50_000)
    np.savez_compressed(tmp_path / "a.npz", np.zeros((1000, 1000)))
    monkeypatch.delenv("OODLIB_COMMON_WORK")  # or another test may have drawn the sets
    monkeypatch.setenv("OODLIB_MAX_GB", "0.0001")
    for source, split in [(tmp_path / "a.npz", None), ("faces", "test"), ("uniform", "test")]:
        with pytest.raises(ValueError, match="raise OODLIB_MAX_GB"):
            data.load(source, split)
    monkeypatch.setenv("OODLIB_MAX_GB", "plenty")
    with pytest.raises(ValueError, match="must be a number"):
        data.load(tmp_path)
