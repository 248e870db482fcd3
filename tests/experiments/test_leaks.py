"""A set that is trained or tuned on cannot be tested on, under any name."""

import os
from pathlib import Path

import pytest
from PIL import Image

from oodlib import experiments


def write(folder, images, **options):
    Path(folder).mkdir(parents=True)
    for index, image in enumerate(images):
        picture = Image.fromarray(image.permute(1, 2, 0).numpy())
        picture.save(Path(folder, f"{index:03}.{'jpg' if options else 'png'}"), **options)


@pytest.fixture
def cifar100(digits):
    for split in ("train", "test"):
        write(Path(os.environ["OODLIB_DATA"], "cifar100", split, "apple"), digits.test.inputs[:3])


@pytest.mark.parametrize(
    "study, parameters, cause",
    [
        ("song", {"outliers": "cifar100-disjoint", "test_sets": "cifar100"}, "as cifar100-dis"),
        ("song", {"validation_sets": "cifar100", "test_sets": "cifar100-disjoint"}, "as cifar100"),
        ("abbasi", {"outliers": "cifar100-disjoint", "test_sets": "cifar100"}, "same samples"),
        ("abbasi", {"outliers": "cifar100-disjoint", "judge_sets": "cifar100"}, "same samples"),
        ("abbasi", {"outliers": "cifar100-disjoint, cifar100"}, "same samples"),
    ],
)
def test_a_part_of_a_set_is_that_set(cifar100, study, parameters, cause):
    with pytest.raises(ValueError, match=cause):
        experiments.configure(study, **parameters)


def test_a_folder_is_the_same_however_its_path_is_spelt(digits):
    write("mine", digits.test.inputs[:3])
    with pytest.raises(ValueError, match="trained or tuned on it"):
        experiments.configure("song", outliers="mine", test_sets=str(Path("mine").resolve()))


@pytest.mark.parametrize("setting", ["outliers", "validation_sets"])
def test_copies_of_seen_images_are_left_out_even_after_recompression(digits, setting):
    glyphs = digits.outliers("glyphs").train.inputs
    write("seen/train", glyphs[:15])
    write("seen/test", glyphs[15:18])
    used = glyphs[:15] if setting == "outliers" else glyphs[15:18]
    write("some", [*used[:2], *digits.test_set("faces").inputs[:5]], quality=95)
    write("all", used, quality=95)
    sets = {"outliers": "uniform", "validation_sets": [], setting: "seen"}
    lab = experiments.configure("song", **sets, test_sets="some")
    with pytest.warns(UserWarning, match="2 of the 7 samples of some: they are also in seen"):
        assert len(lab.test_sets["some"]) == 5
    with pytest.raises(ValueError, match="all is no test"):
        lab.test_set("all")
