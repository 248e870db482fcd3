from pathlib import Path

import pytest

from oodlib import data, models

QUICK = ("--network", "tiny-cnn", "--size", 28, "--epochs", 5, "--json")


def test_it_prints_the_saved_models_accuracy(oodlib, folders):
    done = oodlib("train", folders / "digits", "--out", "new/m", *QUICK)
    test = data.load(folders / "digits", "test", size=28)
    correct = models.logits(models.load("new/m"), test.inputs).argmax(1) == test.labels
    assert done.rows[0]["accuracy"] == correct.double().mean() > 0.7


def test_outliers_make_an_a_cnn(oodlib, folders):
    done = oodlib(
        "train", folders / "digits", "--outliers", folders / "dashes", "--out", "m", *QUICK
    )
    assert models.load("m").dustbin and done.rows[0]["outlier_rejection"] > 0.8


@pytest.mark.parametrize(
    "words, cause",
    [
        (["digits", "--out", "thesis"], "no earlier result"),
        (["digits", "--out", "thesis/m"], "is a file"),
        (["digts", "--out", "m"], "Did you mean 'digits'"),
        (["digits", "--out", "m", "--epochs", 0], "epochs"),
        (["digits", "--out", "m", "--outliers", "digits"], "the task itself"),
    ],
)
def test_a_mistake_is_one_line_and_costs_nothing(oodlib, words, cause):
    Path("thesis").write_text("years of work")
    done = oodlib("train", *words)
    assert done.status == 2 and cause in done.err.splitlines()[-1]
    assert Path("thesis").read_text() == "years of work"


def test_images_too_small_for_fastnet_get_another_network(oodlib, folders):
    assert (
        oodlib("train", folders / "digits", "--size", 10, "--epochs", 1, "--out", "m").status == 0
    )
    assert models.load("m").architecture == "tiny-cnn"
    first = Path("m").read_bytes()
    oodlib("train", folders / "digits", "--size", 10, "--epochs", 1, "--seed", 1, "--out", "m")
    assert Path("earlier-1/m").read_bytes() == first != Path("m").read_bytes()
