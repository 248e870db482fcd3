"""The hub's UrbanSound8K and ESC-50 are split by their folds, as the official files are."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oodlib import data
from oodlib.data import loading

# Each clip's fold, recording, class number and class. Recording 99 is in two folds.
URBAN = [
    (1, 11, 3, "dog_bark"),
    (1, 11, 3, "dog_bark"),
    (8, 12, 8, "siren"),
    (8, 99, 8, "siren"),
    (9, 13, 3, "dog_bark"),
    (10, 14, 8, "siren"),
    (10, 99, 8, "siren"),
]
ESC = [(1, 21, 0, "dog"), (4, 22, 49, "hand_saw"), (5, 13, 10, "rain"), (5, 24, 10, "rain")]
URBAN_COLUMNS = ("fold", "fsID", "classID", "class")
ESC_COLUMNS = ("fold", "src_file", "target", "category")


@pytest.fixture
def hub_file(tmp_path_factory, tone):
    def write(path, clips, columns):
        rows = []
        for clip in clips:
            wav = tone(tmp_path_factory.mktemp("clip") / "a.wav", hertz=20 * clip[1])
            audio = {"bytes": wav.read_bytes(), "path": wav.name}
            rows.append({"audio": audio, **dict(zip(columns, clip, strict=True))})
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.Table.from_pylist(rows), path)
        return path

    return write


def recordings(samples):
    return samples.groups.tolist()


@pytest.mark.filterwarnings("error::UserWarning")
def test_urbansound8k_equals_its_official_files(home, tmp_path, tone, hub_file):
    for number, (fold, recording, label, _) in enumerate(URBAN):
        tone(tmp_path / f"fold{fold}" / f"{recording}-{label}-0-{number}.wav", 20 * recording)
    folder = home / "urbansound8k"
    hub_file(folder / "data" / "train-00000-of-00002.parquet", URBAN[:5], URBAN_COLUMNS)
    hub_file(folder / "data" / "train-00001-of-00002.parquet", URBAN[5:], URBAN_COLUMNS)
    for source in ("urbansound8k", folder):
        task = data.task(source)
        splits = [task.train, task.validation, task.test]
        assert list(map(recordings, splits)) == [[11, 11, 12], [13], [14]]
        for name, split in zip(("train", "validation", "test"), splits, strict=True):
            assert split.fingerprint() == data.load(tmp_path, name).fingerprint()


def test_esc50_is_tested_on_its_fifth_fold(tmp_path, hub_file):
    file = hub_file(tmp_path / "train-00000-of-00001.parquet", ESC, ESC_COLUMNS)
    train, test = data.load(file, "train"), data.load(file, "test")
    assert (recordings(train), train.labels.tolist()) == ([21, 22], [0, 49])
    assert (recordings(test), test.labels.tolist()) == ([13, 24], [10, 10])


def test_esc50_loses_the_classes_and_recordings_of_urbansound8k(tmp_path, hub_file):
    task = data.task(hub_file(tmp_path / "urban.parquet", URBAN, URBAN_COLUMNS))
    esc50 = hub_file(tmp_path / "esc.parquet", ESC, ESC_COLUMNS)
    assert recordings(task.test_set(esc50)) == [24]
    assert recordings(task.pool(esc50)) == [22]


@pytest.mark.filterwarnings("error::UserWarning")
def test_splits_of_whole_folds_are_kept(tmp_path, hub_file):
    hub_file(tmp_path / "train.parquet", ESC[1:], ESC_COLUMNS)
    hub_file(tmp_path / "test.parquet", ESC[:1], ESC_COLUMNS)
    assert recordings(data.load(tmp_path, "test")) == [21]


def test_splits_that_cut_across_folds_are_replaced(tmp_path, hub_file):
    hub_file(tmp_path / "train.parquet", URBAN[1:], URBAN_COLUMNS)
    hub_file(tmp_path / "test.parquet", URBAN[:1], URBAN_COLUMNS)
    assert recordings(data.load(tmp_path, "test")) == [14]


def test_another_set_with_such_columns_keeps_its_recordings_together(tmp_path, hub_file):
    hub_file(tmp_path / "train.parquet", [(0, 7, 0, "owl"), (6, 7, 1, "lark")], ESC_COLUMNS)
    assert loading.splits(tmp_path) == ("train",) and loading.known_as(tmp_path) == ""
    assert recordings(data.load(tmp_path)) == [7, 7]
