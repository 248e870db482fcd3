"""An edit to a loss, the dial or a score on the page reaches the chapter's table."""

import pytest

pytestmark = pytest.mark.book


def test_end_to_end_attack(check_edit):
    old, new = "weight * distance + cross_entropy", "-weight * distance - cross_entropy"
    check_edit("end_to_end_attack", "attack", old, new, methods=["msp"])


def test_robustness_tradeoff(check_edit):
    old, new = "+ step_size * gradient.sign()", "- step_size * gradient.sign()"
    check_edit("robustness_tradeoff", "robust", old, new, methods=["msp"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("mean_difference(images, 2) /", "1 /"),
        ("(1 - share) * aliased", "(1 - share) * antialiased"),
    ],
)
def test_resize_artefact(old, new, check_edit):
    check_edit("resize_artefact", "roughness", old, new)


def test_robust_detection(check_edit):
    old, new = "excess.amax(dim=1)", "excess.amin(dim=1)"
    check_edit("robust_detection", "frontier", old, new, systems=["two-gates"])
