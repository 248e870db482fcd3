"""The experiments by name. Each binds a profile's settings to the arguments of table functions."""

from oodlib.arguments import validate
from oodlib.detectors import methods
from oodlib.experiments.running.bindings import (
    abbasi,
    hardened,
    predictors,
    pretrained,
    resize,
    song,
)
from oodlib.experiments.running.bindings.experiment import Experiment, Part
from oodlib.results.records import SONG_STUDIES

IMAGES_AND_SOUND = ("abbasi", "sound")
ABBASI = ("abbasi",)

EXPERIMENTS = {
    "moons": Experiment(abbasi.moons, ("moons",)),
    "protection": Experiment(abbasi.protection, IMAGES_AND_SOUND),
    "sensitivity": Experiment(abbasi.sensitivity, IMAGES_AND_SOUND),
    "rejection": Experiment(abbasi.rejection, IMAGES_AND_SOUND, abbasi.vanilla_and_each_candidate),
    "calibration": Experiment(
        abbasi.calibration, IMAGES_AND_SOUND, abbasi.vanilla_and_each_candidate
    ),
    "fgs": Experiment(abbasi.fgs, ABBASI),
    "transfer": Experiment(
        abbasi.transfer, ABBASI, abbasi.vanilla_and_each_candidate, on_request=True
    ),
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
    "pools": Experiment(
        predictors.pools, ("predictors",), extra_sets=predictors.aliased_sources, on_request=True
    ),
    "detection": Experiment(
        song.detection, SONG_STUDIES, song.under_each_resize(song.detectors_and_baselines)
    ),
    "tuning": Experiment(song.tuning, SONG_STUDIES, song.tuned_detectors, on_request=True),
    "architecture": Experiment(
        song.architecture, SONG_STUDIES, song.each_detector(methods.WITH_CLASSIFIER)
    ),
    "resizing": Experiment(
        song.resizing,
        SONG_STUDIES,
        song.each_detector(methods.METHODS),
        extra_names=lambda lab: [lab.settings.resize_set],
        extra_sets=lambda lab: lab.large_sets,
    ),
    "aliasing": Experiment(
        resize.aliasing,
        SONG_STUDIES,
        song.each_detector(methods.SIX),
        extra_names=lambda lab: [lab.settings.resize_set],
        extra_sets=lambda lab: lab.large_sets,
        on_request=True,
    ),
    "roughness": Experiment(
        resize.roughness,
        SONG_STUDIES,
        extra_names=lambda lab: [lab.settings.resize_set],
        extra_sets=lambda lab: lab.large_sets,
        on_request=True,
    ),
    "learnt-resize": Experiment(
        resize.learnt_resize,
        ("resize",),
        resize.each_outlier_resize,
        extra_names=lambda lab: [lab.settings.resize_set],
        extra_sets=lambda lab: lab.large_sets,
        on_request=True,
    ),
    "corruption": Experiment(
        song.corruption,
        SONG_STUDIES,
        song.under_each_resize(song.each_detector(["odin", "mahalanobis"])),
    ),
    "attack": Experiment(
        song.attack, SONG_STUDIES, song.under_each_resize(song.each_detector(methods.SIX))
    ),
    "strength": Experiment(
        song.strength, SONG_STUDIES, song.each_detector(["odin", "autoencoder", "deep-svdd"])
    ),
    "robust": Experiment(song.robust, SONG_STUDIES, song.under_each_resize(song.each_training)),
    "robust-attack": Experiment(
        song.attack,
        SONG_STUDIES,
        song.under_each_resize(song.each_detector(methods.SIX, training_share=1)),
    ),
    "tradeoff": Experiment(song.tradeoff, SONG_STUDIES, song.each_training_budget),
    "attacked-outliers": Experiment(song.attacked_outliers, SONG_STUDIES, song.attacked_exposure),
    "mixing": Experiment(song.mixing, SONG_STUDIES, lambda lab: [Part(training_share=1)]),
    "frontier": Experiment(
        hardened.frontier,
        SONG_STUDIES,
        song.under_each_resize(hardened.each_system),
        on_request=True,
    ),
    "breaking": Experiment(
        hardened.breaking, SONG_STUDIES, hardened.each_to_break, on_request=True
    ),
    "backbones": Experiment(pretrained.backbones, SONG_STUDIES, on_request=True),
}


def find(name: str) -> Experiment:
    """The experiment of this name."""
    if name not in EXPERIMENTS:
        raise validate.unknown("experiment", name, EXPERIMENTS)
    return EXPERIMENTS[name]
