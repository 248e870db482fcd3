"""An edit to a score or a corruption on the page reaches the chapter's table."""

import pytest

pytestmark = pytest.mark.book


@pytest.mark.parametrize(
    ("method", "old", "new"),
    [
        ("odin", "return uncertainty(logits", "return -uncertainty(logits"),
        ("mahalanobis-last", "variances.rsqrt(), 0)", "variances.sqrt(), 0)"),
    ],
)
def test_six_detectors(method, old, new, check_edit):
    check_edit("six_detectors", "detection", old, new, methods=[method])


def test_corrupted_inputs(check_edit):
    old, new = "mean + share * (x - mean)", "0 * x"  # the autoencoder accepts black images
    check_edit("corrupted_inputs", "corruption", old, new, methods=["autoencoder"])
