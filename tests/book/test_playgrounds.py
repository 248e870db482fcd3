"""The numbers that the playgrounds show in a browser are the library's."""

import pytest
import torch

from oodlib import coverage, data, metrics, models, plots, training

pytestmark = pytest.mark.book


def shown(page, *names):
    return [float(page.get_attribute(f"output[name={name}]", "data-value")) for name in names]


def test_dragging_outliers(browser):
    moons = data.moons(200)
    mlp = training.train(models.build("mlp", 2), moons, epochs=40)
    layouts = {name: data.moon_outliers(name, 12) for name in ("collapsed", "surrounding")}
    page, seen = browser.new_page(), set()
    page.set_content(plots.coverage_playground(mlp, moons, layouts))

    def check(k=4):
        places = "all => all.map((o) => [+o.getAttribute('cx'), -o.getAttribute('cy')])"
        outliers = torch.tensor(page.eval_on_selector_all(".outlier", places))
        found = coverage.measure(
            moons.inputs, outliers, models.logits(mlp, outliers).argmax(1), 2, k=k
        )
        assert shown(page, "SE", "CR", "CD") == pytest.approx(
            [found.se, found.cr, found.cd], abs=1e-5
        )
        covered = "all => all.flatMap((p, i) => (p.classList.contains('covered') ? [i] : []))"
        assert page.eval_on_selector_all(".point", covered) == found.neighbours.unique().tolist()
        assert found.cd not in seen  # something has moved
        seen.add(found.cd)

    check()
    for x, y in [(60, 60), (250, 200), (400, 330)]:
        resting = page.locator(".outlier").nth(11 - len(seen))
        resting.drag_to(page.locator("svg"), target_position={"x": x, "y": y}, force=True)
        check()
    page.get_by_role("button", name="Surrounding").click()
    check()
    page.locator(".outlier").first.press("ArrowUp")
    check()
    page.get_by_role("slider").fill("9")
    check(9)


def test_sliding_a_threshold(browser):
    noise = torch.randn(2, 4, 201, generator=torch.Generator().manual_seed(0)).double()
    kinds, hostile = {"ID": 0, "clean": 3, "corrupted": 2, "attacked": 0.5}, "</script><b>mine"
    scores = {
        name: {
            kind: (shift + row).round(decimals=1)
            for (kind, shift), row in zip(kinds.items(), rows, strict=True)
        }
        for name, rows in zip(["ODIN", hostile], noise, strict=True)
    }
    page = browser.new_page()
    page.set_content(plots.threshold_playground(scores))
    for name, sets in scores.items():
        page.get_by_label("Detector").select_option(label=name)
        for kind in list(kinds)[1:]:
            page.get_by_role("button", name=kind).click()
            expected = [metrics.threshold(sets["ID"]), metrics.fpr_at_tpr(sets["ID"], sets[kind])]
            assert shown(page, "τ", "FPR") == expected
            cuts = []
            for position in ("40", "170", "333"):
                page.get_by_label("Threshold", exact=True).fill(position)
                cut, *rates = shown(page, "τ", "TPR", "FPR")
                assert rates == pytest.approx(
                    [(sets[s] <= cut).double().mean().item() for s in ("ID", kind)]
                )
                cuts.append(cut)
            assert cuts[0] < cuts[1] < cuts[2]
            page.get_by_role("button", name="Keep 95%").click()
