"""The experiments by name. Each binds a profile's settings to the arguments of table functions."""

from oodlib import _checks
from oodlib.detectors import methods
from oodlib.experiments.running.bindings import abbasi, song
from oodlib.experiments.running.bindings.experiment import Experiment, Part

IMAGES_AND_SOUND = ("abbasi", "sound")
ABBASI = ("abbasi",)
SONG = ("song",)

EXPERIMENTS = {
    "moons": Experiment(abbasi.moons, ("moons",)),
    "protection": Experiment(abbasi.protection, IMAGES_AND_SOUND),
    "sensitivity": Experiment(abbasi.sensitivity, IMAGES_AND_SOUND),
    "rejection": Experiment(abbasi.rejection, IMAGES_AND_SOUND, abbasi.vanilla_and_each_candidate),
    "calibration": Experiment(
        abbasi.calibration, IMAGES_AND_SOUND, abbasi.vanilla_and_each_candidate
    ),
    "fgs": Experiment(abbasi.fgs, ABBASI),
    "scratch": Experiment(abbasi.scratch, ABBASI, abbasi.most_and_least, first_seed_only=True),
    "composition": Experiment(
        abbasi.composition,
        ABBASI,
        abbasi.each_left_out,
        extra_names=lambda lab: list(lab.settings.judge_sets),
        extra_sets=lambda lab: lab.judge_sets,
    ),
    "whitebox": Experiment(
        abbasi.whitebox,
        ABBASI,
        abbasi.each_candidate,
        extra_names=lambda lab: list(lab.settings.judge_sets),
        extra_sets=lambda lab: lab.judge_sets,
    ),
    "detection": Experiment(song.detection, SONG, song.each_detector(methods.METHODS)),
    "architecture": Experiment(
        song.architecture, SONG, song.each_detector(methods.WITH_CLASSIFIER)
    ),
    "resizing": Experiment(
        song.resizing,
        SONG,
        song.each_detector(methods.METHODS),
        extra_names=lambda lab: [lab.settings.resize_set],
        extra_sets=lambda lab: lab.large_sets,
    ),
    "corruption": Experiment(song.corruption, SONG, song.each_detector(["odin", "mahalanobis"])),
    "attack": Experiment(song.attack, SONG, song.each_detector(methods.SIX)),
    "strength": Experiment(
        song.strength, SONG, song.each_detector(["odin", "autoencoder", "deep-svdd"])
    ),
    "robust": Experiment(song.robust, SONG, song.natural_and_robust),
    "robust-attack": Experiment(
        song.attack, SONG, song.each_detector(methods.SIX, training_share=1)
    ),
    "tradeoff": Experiment(song.tradeoff, SONG, song.each_training_budget),
    "attacked-outliers": Experiment(song.attacked_outliers, SONG, song.attacked_exposure),
    "mixing": Experiment(song.mixing, SONG, lambda lab: [Part(training_share=1)]),
}


def find(name: str) -> Experiment:
    """The experiment of this name."""
    if name not in EXPERIMENTS:
        raise _checks.unknown("experiment", name, EXPERIMENTS)
    return EXPERIMENTS[name]
