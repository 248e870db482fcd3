import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image


def test_a_broad_set_beats_a_narrow_one(oodlib, folders, model_file):
    sets = [f"--candidate={folders / name}" for name in ("dashes", "scribbles")]
    done = oodlib("rank", folders / "digits", *sets, "--model", model_file, "--json")
    best, worst = done.rows
    assert (
        best["set"].endswith("scribbles") and best["se"] > worst["se"] and best["cr"] > worst["cr"]
    )
    assert f"training on {best['set']}" in done.err and "Warning" not in done.err


def test_ood_sets_judge_the_trials(oodlib, folders, model_file):
    sets = [f"--candidate={folders / name}" for name in ("dashes", "scribbles")]
    done = oodlib("rank", folders / "digits", *sets, "--model", model_file, "--ood", "letters")
    assert f"Train on {folders / 'scribbles'}: a short training" in done.out


def test_a_candidate_is_not_judged_on_its_own_samples(oodlib, folders, model_file):
    shutil.copytree(folders / "dashes", "judge")
    sets = [f"--candidate={folders / name}" for name in ("dashes", "scribbles")]
    done = oodlib("rank", folders / "digits", *sets, "--model", model_file, "--ood", "judge")
    assert done.status == 2 and "judge is no test" in done.err


def test_it_recommends_by_se_on_request(oodlib, folders, model_file):
    sets = [f"--candidate={folders / name}" for name in ("dashes", "scribbles")]
    done = oodlib("rank", folders / "digits", *sets, "--model", model_file, "--by", "se")
    assert "spreads most evenly" in done.out and "trial_gain" not in done.out


def test_copies_of_id_samples_do_not_count(oodlib, folders, model_file):
    shutil.copytree(folders / "dashes", "mixed")
    for file in sorted((folders / "digits/train/3").iterdir())[:5]:
        Image.open(file).resize((112, 112)).save(f"mixed/copy {file.stem}.jpg")
    sets = ("--candidate", "mixed", "--candidate", folders / "dashes")
    mixed, pure = oodlib("rank", folders / "digits", *sets, "--model", model_file, "--json").rows
    assert mixed == pure | {"set": "mixed", "copies": 5}


def test_a_folder_of_sounds(oodlib):
    rng, t = np.random.default_rng(0), np.arange(4000) / 8000
    for folder, pitches in {
        "id/low": [200],
        "id/high": [2000],
        "both": [260, 1700],
        "one": [150],
    }.items():
        Path(folder).mkdir(parents=True)
        for index in range(20):
            pitch = pitches[index % len(pitches)] * rng.uniform(0.9, 1.1)
            soundfile.write(f"{folder}/{index}.wav", 0.3 * np.sin(2 * np.pi * pitch * t), 8000)
    words = ("--network", "audio-cnn width=4", "--epochs", 30, "--by", "se", "--json")
    both, one = oodlib("rank", "id", "--candidate", "one", "--candidate", "both", *words).rows
    assert (both["set"], both["se"], one["se"]) == ("both", pytest.approx(np.log(2)), 0)


def test_a_users_folder_wins_over_our_set_and_may_be_untidy(oodlib, folders, model_file):
    shutil.copytree(folders / "dashes", "faces/more")
    shutil.copy(folders / "scribbles/0.png", "faces")
    done = oodlib(
        "rank", folders / "digits", "--candidate", "faces", "--model", model_file, "--json"
    )
    assert done.rows[0]["n"] == 121 and "Using the folder ./faces" in done.err
