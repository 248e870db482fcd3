"""What a check tells a student. tests/publishing/test_exercises.py holds the chapters' form."""

import numpy as np
import pytest
import torch

from oodlib import exercises


@exercises.check
def check_double(double):
    got = double(np.array([3.0, 0.5]))
    exercises.expect(got, [6, 1], "3 and a half", mistakes={"That is the square.": [9, 0.25]})
    assert double(np.array([-1.0])) < 0, "Keep the sign."


def stub(x):
    factor = ...
    return factor * x


def test_a_right_answer_passes_and_a_later_wrong_one_takes_that_back():
    assert check_double(lambda x: x + x) and check_double.passed
    assert not check_double(abs) and not check_double.passed


def test_a_stub_is_unfinished_and_so_is_a_class_with_a_blank():
    class Double:
        def __init__(self, x):
            self.value = ...

    for answer in (stub, Double):
        verdict = check_double(answer)
        assert verdict.outcome == "unfinished" and f"... in {answer.__name__}" in verdict.message


def test_the_verdict_comes_from_the_check_and_not_from_the_blanks():
    assert exercises.check(lambda answer: None)(stub).outcome == "passed"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda x: x * x, "gives [9, 0.25], where [6, 1] is right. That is the square."),
        (
            lambda x: x[..., :] * 3,
            "For 3 and a half, your code gives [9, 1.5], where [6, 1] is right.",
        ),
        (lambda x: x * np.nan, "gives [nan, nan], where [6, 1] is right."),
        (lambda x: x.sum(), "gives a single value, where the shape (2,) is right."),
        (lambda x: 2 * x[None], "gives the shape (1, 2), where the shape (2,) is right."),
        (lambda x: None, "gives None. Is a return missing?"),
        (lambda x: 2 * abs(x), "Keep the sign."),
        (lambda: 0, "takes 0 positional arguments but 1 was given"),
    ],
)
def test_a_wrong_answer_is_told_what_is_wrong(answer, message):
    verdict = check_double(answer)
    first_line = verdict.message.splitlines()[0]  # pytest adds lines to an assert's message
    assert verdict.outcome == "failed" and first_line.endswith(message)


def test_an_error_names_the_students_line_and_stays_text():
    def double(x):
        return int("<b>")

    verdict = check_double(double)
    assert verdict.message.startswith('Your line “return int("<b>")” raised ValueError')
    assert "<b>" not in verdict._repr_html_()
    with pytest.raises(ValueError, match="invalid literal"):
        check_double.require(double)


def test_expect_takes_tensors_with_gradients_tuples_booleans_and_names():
    one = torch.ones((), requires_grad=True)
    exercises.expect((one / 3, 2), [0.3333, 2], "a pair")
    exercises.expect(torch.tensor([True, False]), [True, False], "a mask")
    exercises.expect(["a", "b"], ("a", "b"), "names")
    for got, wanted in [(["b", "a"], ["a", "b"]), ([True], [False]), (0.335, 0.333), ("1", 1)]:
        with pytest.raises(AssertionError):
            exercises.expect(got, wanted, "a case")


def test_a_mistake_that_gives_the_right_answer_is_the_authors_error():
    with pytest.raises(ValueError, match="cannot tell this mistake"):
        exercises.expect(4, 4, "twice 2", mistakes={"That is the square.": 4})
