"""Work that several processes share gives what each would have computed for itself."""

import pytest

from oodlib import _common, data, experiments
from oodlib.data.named import builtin


@pytest.fixture
def shared(tmp_path, monkeypatch):
    monkeypatch.setenv(_common.VARIABLE, str(tmp_path))


def test_a_call_is_made_once_and_one_that_fails_is_made_again(shared):
    calls = []

    def inverse(number):
        calls.append(number)
        return 1 / number

    assert [_common.once(inverse, number) for number in (2, 4, 2)] == [0.5, 0.25, 0.5]
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            _common.once(inverse, 0)
    assert calls == [2, 4, 0, 0]


def test_shared_images_equal_fresh_ones_and_no_edit_reaches_the_next_reader(shared, monkeypatch):
    fresh = builtin.image_set("faces", "test", 12, "antialiased")
    data.load("faces", "test", size=12).inputs.zero_()
    monkeypatch.setitem(builtin.IMAGES, "faces", None)  # it cannot be drawn again
    again = data.load("faces", "test", size=12)
    assert again.fingerprint() == fresh.fingerprint()
    assert again.inputs.stride() == fresh.inputs.stride()  # a layout changes the rounding


def test_a_chapters_verdicts_are_the_same_when_taken_from_all_of_them(monkeypatch):
    assert _common.is_shared()  # by the whole run of the tests
    taken = experiments.verdicts(chapter="two_moons")
    monkeypatch.delenv(_common.VARIABLE)
    assert taken and repr(taken) == repr(experiments.verdicts(chapter="two_moons"))
