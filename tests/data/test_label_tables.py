"""Flat folders whose labels are in a table, as scripts and spreadsheets save one."""

import pytest

from oodlib import data

PLAIN = "file,label\n001.png,café\n002.png,big dog\n003.png,café\n"
LABELS = {1: "café", 2: "big dog", 3: "café"}

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def load(tmp_path, pictures):
    def with_table(text, encoding="utf-8", name="labels.csv", folder="."):
        pictures(tmp_path, {folder: [1, 2, 3]})
        (tmp_path / name).write_bytes(text.encode(encoding))
        return data.load(tmp_path)

    return with_table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_of_excel(load, seen, encoding):
    assert seen(load(PLAIN.replace("\n", "\r\n"), encoding)) == LABELS


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , ").replace("\n", "\r"),
        "sep=;\nMy pets, 2024;;\n;;\n" + PLAIN.replace(",", ";").replace("\n", ";\n") + ";;\n",
        PLAIN.removeprefix("file,label\n"),
        PLAIN.replace("file,label", "Photo,Species"),
        PLAIN + PLAIN,
        PLAIN.replace("é", "e\u0301").replace("big ", "big\xa0").replace(".png", ".PNG"),
        PLAIN.replace("00", "C:\\Users\\me\\pets\\00"),
        'Class,Notes,File name\ncafé,"old, torn\nat the top",003.png\nbig dog,,002.png\n'
        "café,,./001.png",
        ",id,breed\n0,1,café\n1,2,big dog\n2,3.0,café\n",
    ],
)
def test_every_way_of_writing_it_gives_the_same_labels(load, seen, text):
    assert seen(load(text)) == LABELS


def test_files_may_lie_in_a_subfolder_and_an_archive_may_wrap_it_all(load, seen):
    assert seen(load(PLAIN, name="archive/metadata.csv", folder="archive/images")) == LABELS


def test_numbers_are_classes_in_the_order_of_their_value(load):
    samples = load("file,label\n001.png,10\n002.png,2.0\n003.png,2")
    assert samples.classes == ("2", "10") and samples.labels.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("text", "warning", "expected"),
    [
        (PLAIN + "004.png,café", r"line 5 \('004.png'\)", LABELS),
        (PLAIN.replace("big dog", "#N/A"), r"Left out.*002\.png", {1: "café", 3: "café"}),
    ],
)
def test_nothing_is_dropped_or_guessed_silently(load, seen, text, warning, expected):
    with pytest.warns(UserWarning, match=warning):
        assert seen(load(text)) == expected


def test_a_table_that_is_unclear_is_refused(load, tmp_path, pictures):
    with pytest.raises(ValueError, match="Line 5 .* a second label"):
        load(PLAIN + "001.png,cat")
    with pytest.raises(ValueError, match="'tset', not train"):
        load("file,label,split\n001.png,a,train\n002.png,b,train\n003.png,a,tset")
    for text in ("file,width,height\n001.png,8,8", "file\n001.png", PLAIN.replace(".png", ".gif")):
        with pytest.raises(ValueError, match="gives no labels"):
            load(text)
    with pytest.raises(ValueError, match="has no rows"):
        load("file,label\n")
    (tmp_path / "001.png").replace(tmp_path / "001.jpg")
    with pytest.raises(ValueError, match=r"Line 2 .* could mean .*001\.jpg, .*001\.png"):
        load("id,label\n001,a")


def test_spellings_of_a_class_are_one_class_and_different_numbers_are_not(load):
    samples = load("file,label\n001.png,Big cat\n002.png,dog\n003.png,BIG_CAT")
    assert samples.labels.tolist() == [0, 1, 0] and len(samples.classes) == 2
    assert load('file,label\n001.png,1\n002.png,"1,000"\n003.png,1.0').labels.tolist() == [0, 1, 0]


def test_a_number_is_one_class_with_or_without_its_separator(load):
    assert len(load('file,label\n001.png,1000\n002.png,"1,000"\n003.png,1 000').classes) == 1


def test_the_table_wins_over_subfolders(tmp_path, pictures, seen):
    pictures(tmp_path, {"batch1": [1, 2], "batch2": [3]})
    (tmp_path / "labels.csv").write_text(PLAIN, "utf-8")
    assert seen(data.load(tmp_path)) == LABELS


@pytest.mark.parametrize(
    "text",
    [
        "file,split\n001.png,train\n002.png,train\n003.png,test",
        "file,label,split\na/001.png,a,train\nb/002.png,b,train\nb/003.png,,test",
    ],
)
def test_a_table_splits_class_folders(tmp_path, pictures, seen, text):
    (pictures(tmp_path, {"a": [1], "b": [2, 3]}) / "labels.csv").write_text(text)
    assert seen(data.load(tmp_path, "train")) == {1: "a", 2: "b"}
    assert seen(data.load(tmp_path, "test")) == {3: "b"}


def test_captions_beside_class_folders_are_no_labels_and_a_workbook_is_not_ignored(
    tmp_path, pictures, seen
):
    pictures(tmp_path, {"a": [1], "b": [2]})
    (table := tmp_path / "metadata.csv").write_text("file_name,text\na/001.png,hi\nb/002.png,ho")
    assert seen(data.load(tmp_path)) == {1: "a", 2: "b"}
    table.replace(tmp_path / "labels.xlsx")
    with pytest.raises(ValueError, match="CSV UTF-8"):
        data.load(tmp_path)


TRAIN, TEST = "file,label\n001.png,a\n002.png,b\n", "file,label\n003.png,b\n"
IN_SPLITS = {"train": [1, 2], "test": [3]}


@pytest.mark.parametrize(
    ("greys", "tables"),
    [
        (IN_SPLITS, {"train/metadata.csv": TRAIN, "test/metadata.csv": TEST}),
        (IN_SPLITS, {"train.csv": TRAIN, "test_labels.csv": TEST}),
        (IN_SPLITS, {"labels.csv": TRAIN + "test/003.png,b"}),
        ({"images": [1, 2, 3]}, {"train.csv": TRAIN, "test.csv": TEST}),
        ({".": [1, 2, 3]}, {"labels.csv": "id,label,split\n1,a,train\n2,b,Train\n3,b,test"}),
    ],
)
def test_splits_share_the_training_classes(tmp_path, pictures, seen, greys, tables):
    pictures(tmp_path, greys)
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    assert seen(data.load(tmp_path, "train")) == {1: "a", 2: "b"}
    test = data.load(tmp_path, "test")
    assert seen(test) == {3: "b"} and test.classes == ("a", "b")


def test_a_split_that_the_table_lacks_has_no_labels(tmp_path, pictures):
    (pictures(tmp_path, IN_SPLITS) / "labels.csv").write_text(TRAIN)
    assert data.load(tmp_path, "test").labels is None


def test_a_group_column_keeps_files_together(load):
    first, second, third = load("id,label,group\n1,a,Ann\n2,a,Bo\n3,b,Ann").groups
    assert first == third != second
