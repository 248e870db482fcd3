"""Each sound set's reader, on small files laid out as its makers lay them out."""

import pytest

from oodlib import data
from oodlib.data.named import official_sounds


def described(samples):
    pairs = zip(samples.labels, samples.groups.tolist(), strict=True)
    return [(samples.classes[label], group) for label, group in pairs]


@pytest.fixture
def urban(tone):
    def write(root):
        for name in (
            "fold1/11-3-0-0",
            "fold8/12-8-0-1",
            "fold8/99-0-0-0",  # this recording is in the test fold too
            "fold9/13-3-0-0",
            "fold10/14-8-2-0",
            "fold10/99-0-1-0",
        ):
            tone(root / f"{name}.wav")

    return write


@pytest.fixture
def esc50(home, tone):
    (home / "ESC-50-master" / "meta").mkdir(parents=True)
    (home / "ESC-50-master" / "meta" / "esc50.csv").write_text("filename,fold,target\n")
    for name in ("1-21-A-0", "4-22-B-49", "5-23-A-42", "5-24-A-10", "5-13-A-10"):
        tone(home / "ESC-50-master" / "audio" / f"{name}.wav")


@pytest.mark.parametrize("place", ["UrbanSound8K/audio", "urbansound8k"])
def test_urbansound8k_is_split_by_fold_and_no_recording_crosses(home, urban, place):
    urban(home / place)
    for source in ("urbansound8k", home / place, home / place.partition("/")[0]):
        assert described(data.load(source, "train")) == [("dog_bark", 11), ("siren", 12)]
        assert described(data.load(source, "validation")) == [("dog_bark", 13)]
        assert described(data.load(source, "test")) == [("siren", 14)]


def test_the_files_of_a_split_leave_out_a_recording_that_crosses(home, urban):
    urban(home)
    assert [file.stem for file in data.files(home, "train")] == ["11-3-0-0", "12-8-0-1"]


def test_a_misnamed_clip_is_named(home, urban, tone):
    urban(home / "urbansound8k")
    tone(home / "urbansound8k" / "fold1" / "mine.wav")
    with pytest.raises(ValueError, match=r"mine\.wav, which is not named like"):
        data.load("urbansound8k", "train")


def test_esc50(esc50):
    train = data.load("esc50", "train")
    assert described(train) == [("dog", 21), ("hand_saw", 22)] and len(train.classes) == 50
    assert described(data.load("esc50", "test")) == [("rain", 13), ("siren", 23), ("rain", 24)]


def test_esc50_loses_the_classes_and_recordings_of_urbansound8k(home, urban, esc50):
    urban(home / "urbansound8k")
    task = data.task("urbansound8k")
    assert described(task.test_set("esc50")) == [("rain", 24)]
    assert described(task.pool("esc50")) == [("hand_saw", 22)]


@pytest.mark.parametrize("place", ["speech-commands", "SpeechCommands/speech_commands_v0.02"])
def test_speech_commands_follows_its_lists(home, tone, monkeypatch, place):
    root = home / place
    for name in ("go/aa_nohash_0", "yes/aa_nohash_0", "go/bb_nohash_0", "yes/cc_nohash_1"):
        tone(root / f"{name}.wav")
    tone(root / "_background_noise_" / "running_tap.wav")
    (root / "validation_list.txt").write_text("go/bb_nohash_0.wav\n")
    (root / "testing_list.txt").write_text("yes\\cc_nohash_1.wav\r\n", "utf-16")
    train, held, test = (data.load("speech-commands", s) for s in ("train", "validation", "test"))
    assert [part.labels.tolist() for part in (train, held, test)] == [[0, 1], [0], [1]]
    assert test.classes == ("go", "yes")
    assert train.groups[0] == train.groups[1] != test.groups[0]
    monkeypatch.setitem(official_sounds.MAX_COMMANDS, "train", 1)
    assert len(data.load("speech-commands", "train")) == 1


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("tut", "TUT-acoustic-scenes-2016-development"),
        ("tut-2016-evaluation", "TUT-acoustic-scenes-2016-evaluation"),
        ("tut-2017", "TUT-acoustic-scenes-2017-development"),
    ],
)
def test_tut_scenes_are_cut_into_pieces_grouped_by_recording(home, tone, name, folder):
    clips = {"a001_0_30": (7, "park"), "a001_30_60": (3, "park"), "b002_0_30": (4, "bus")}
    for clip, (seconds, _) in clips.items():
        tone(home / folder / "audio" / f"{clip}.wav", seconds=seconds, channels=2, subtype="PCM_24")
    lines = [f"audio/{clip}.wav\t{scene}\tplace\n" for clip, (_, scene) in clips.items()]
    (home / folder / "meta.txt").write_text("".join(lines))
    scenes, groups = zip(*described(data.load(name)), strict=True)
    assert scenes == ("park", "park", "park", "bus")
    assert groups[0] == groups[1] == groups[2] != groups[3]
    (home / folder / "meta.txt").write_text("".join(lines[:2]))
    with pytest.raises(ValueError, match="no scene for .*b002"):
        data.load(name)


@pytest.mark.parametrize("year", [2016, 2017])
def test_tut_events_take_their_scene_from_their_folder(home, tone, year):
    tone(home / f"TUT-sound-events-{year}-development" / "audio" / "street" / "a1.wav", seconds=6)
    samples = data.load(f"tut-{year}-events")
    assert len(samples) == 2 and samples.classes == ("street",)
