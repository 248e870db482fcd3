"""An edit to what a chapter on outliers builds changes that chapter's table."""

import pytest

EDITS = [
    ("two_moons", "moons", "id_sum + self.weight * ood_sum", "id_sum"),
    ("protection_metrics", "protection", "lengths.mean()", "lengths.max()"),
    ("rejection", "rejection", "logits[:, -1] - logits[:, :-1].amax(1)", "-logits[:, -1]"),
    ("calibrated_networks", "calibration", "+ self.weight * mean_u", "- self.weight * mean_u"),
    ("fgs_adversaries", "fgs", "others - logits[is_true_class]", "logits[is_true_class] - others"),
    ("composing_outliers", "composition", "gains.argmax()", "gains.argmin()"),
]


@pytest.mark.book
@pytest.mark.parametrize(("chapter", "table", "old", "new"), EDITS)
def test_the_table_follows_an_edit(check_edit, chapter, table, old, new):
    check_edit(chapter, table, old, new)
