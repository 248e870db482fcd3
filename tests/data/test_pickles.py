"""CIFAR's pickles are read without running anything."""

import pickle

import numpy as np
import pytest

from oodlib import data
from oodlib.data.named import pickles

ARRAY = np.arange(250, 256, dtype=np.uint8).reshape(2, 3)
# {"data": ARRAY, "labels": [6, 9]} in the opcodes of Python 2, which wrote the real files.
PYTHON_2 = (
    b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b"
    b"\x87R(K\x01K\x02K\x03\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
    b"J\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89U\x06\xfa\xfb\xfc\xfd\xfe\xfftb"
    b"U\x06labels](K\x06K\x09eu."
)


@pytest.mark.parametrize(
    "content",
    [PYTHON_2]
    + [
        pickle.dumps({"data": array, "labels": [6, 9]}, protocol)
        for protocol in (2, 4)
        for array in (ARRAY, np.asfortranarray(ARRAY))
    ],
    ids=range(5),
)
def test_the_usual_protocols_give_the_same_array(tmp_path, content):
    (tmp_path / "batch").write_bytes(content)
    batch = pickles.load(tmp_path / "batch")
    assert np.array_equal(batch["data"], ARRAY) and batch["labels"] == [6, 9]


@pytest.mark.parametrize("in_array", [False, True])
def test_a_batch_that_calls_a_function_is_refused(tmp_path, payload, in_array):
    (tmp_path / "batches.meta").write_bytes(pickle.dumps({"label_names": ["cat"]}))
    batch = {"data": np.array([payload]) if in_array else payload, "labels": [0]}
    (tmp_path / "test_batch").write_bytes(pickle.dumps(batch))
    with pytest.raises(ValueError, match="test_batch: it asks to run .*mkdir"):
        data.load(tmp_path, "test")
    assert not payload.evidence.exists()


def test_numpys_own_functions_are_not_called_either(tmp_path):
    class Saver:
        def __reduce__(self):
            return np.save, (str(tmp_path / "written.npy"), [1])

    (tmp_path / "batch").write_bytes(pickle.dumps({"label_names": Saver()}))
    pickles.load(tmp_path / "batch")
    assert not (tmp_path / "written.npy").exists()
