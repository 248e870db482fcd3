"""The numbers that the playgrounds show in a browser are the library's."""

from itertools import pairwise

import pytest
import skimage.data
import torch
import torch.nn.functional as F

from oodlib import attacks, coverage, data, detectors, experiments, metrics, models, plots, training
from oodlib.experiments.beyond import grain

pytestmark = pytest.mark.book

HANDS = ["mouse", "touch", "keyboard"]
KEY_STEPS = 28  # presses of an arrow key to cross a surface
PROBES = torch.tensor([[-1.7, 1.0], [-2.0, -1.0], [2.0, 1.5], [3.0, -2.0]])
WALKS = """(box) => box.computed.walks.map((walk) =>
  walk.map((step) => ({ ...step, image: [...step.image], gradient: [...step.gradient] })))"""


@pytest.fixture
def page(browser):
    """A phone's page, which must end with no error and no request."""
    page = browser.new_page(viewport={"width": 390, "height": 900}, has_touch=True)
    faults = []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: faults.append(request.url))
    page.route("**/*", lambda route: route.abort())
    yield page
    page.close()
    assert faults == []


def settle(page):
    page.wait_for_selector(".playground[aria-busy=false]")


def swipe(page, places):
    """Move a finger through places given in pixels."""
    send = page.context.new_cdp_session(page).send
    for number, (x, y) in enumerate(places):
        kind = "touchMove" if number else "touchStart"
        send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def stroke(page, hand, corners):
    """Brush through corners given as (right, down), in key presses from the surface's middle."""
    surface = page.locator(".surface")
    frame = surface.bounding_box()
    step = frame["width"] / KEY_STEPS
    middle_x = frame["x"] + frame["width"] / 2
    middle_y = frame["y"] + frame["height"] / 2
    places = [(middle_x + right * step, middle_y + down * step) for right, down in corners]
    if hand == "touch":
        swipe(page, places)
    elif hand == "mouse":
        page.mouse.move(*places[0])
        page.mouse.down()
        for place in places[1:]:
            page.mouse.move(*place)
        page.mouse.up()
    else:
        surface.focus()
        for leg, (start, end) in enumerate(pairwise([(0, 0), *corners])):
            right, down = end[0] - start[0], end[1] - start[1]
            keys = ["ArrowRight"] * right + ["ArrowLeft"] * -right
            keys += ["ArrowDown"] * down + ["ArrowUp"] * -down
            for key in keys + ["Space"] * (leg == 0):
                page.keyboard.press(key)
        page.keyboard.press("Space")
    settle(page)


def shown(page, *names):
    return [float(page.get_attribute(f"output[name={name}]", "data-value")) for name in names]


def test_dragging_outliers(page):
    moons = data.moons(200)
    mlp = training.train(models.build("mlp", 2), moons, epochs=40)
    layouts = {name: data.moon_outliers(name, 12) for name in ("collapsed", "surrounding")}
    seen = set()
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
        length = (outliers[:, None] - moons.inputs[found.neighbours]).norm(dim=2).mean()
        assert f"the lines, {length:.2f}, divided by" in page.inner_text(".working")
        assert found.cd not in seen  # something has moved
        seen.add(found.cd)

    check()
    for x, y in [(40, 40), (150, 120), (220, 200)]:
        resting = page.locator(".outlier").nth(11 - len(seen))
        resting.drag_to(page.locator("svg"), target_position={"x": x, "y": y}, force=True)
        check()
    page.get_by_role("button", name="Surrounding").click()
    check()
    page.locator(".outlier").first.press("ArrowUp")
    check()
    dot = page.locator(".outlier").last.bounding_box()
    assert dot["width"] >= 24  # the least that WCAG 2.2 asks of a target
    swipe(page, [(dot["x"], dot["y"]), (dot["x"] + 30, dot["y"] - 30)])  # it starts beside the dot
    check()
    page.get_by_role("slider").fill("9")
    check(9)


def test_sliding_a_threshold(page):
    noise = torch.randn(2, 4, 201, generator=torch.Generator().manual_seed(0)).double()
    kinds, hostile = {"ID": 0, "clean": 3, "corrupted": 2, "attacked": 0.5}, "</script><b>mine"
    scores = {
        name: {
            kind: (shift + row).round(decimals=1)
            for (kind, shift), row in zip(kinds.items(), rows, strict=True)
        }
        for name, rows in zip(["ODIN", hostile], noise, strict=True)
    }
    page.set_content(plots.threshold_playground(scores))
    for name, sets in scores.items():
        page.get_by_label("Detector").select_option(label=name)
        for kind in list(kinds)[1:]:
            page.get_by_role("button", name=kind).click()
            start = metrics.threshold(sets["ID"], rule="papers")
            expected = [start, metrics.fpr_at_tpr(sets["ID"], sets[kind])]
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


def test_sliding_from_aliased_to_antialiased(page):
    detector = detectors.pretrained("mahalanobis-cifar10")
    dials = {}
    for name, pixels in {"Cup": skimage.data.coffee(), "</script>": skimage.data.cat()}.items():
        large = torch.tensor(pixels).permute(2, 0, 1)[None]
        dials[name] = torch.cat([grain.dial(large, (32, 32), share) for share in (0, 0.5, 1)])
    read_pixels = """async (picture) => {
      await picture.decode();
      const canvas = new OffscreenCanvas(32, 32).getContext("2d");
      canvas.drawImage(picture, 0, 0);
      return [...canvas.getImageData(0, 0, 32, 32).data];
    }"""
    page.set_viewport_size({"width": 320, "height": 900})
    page.set_content(
        plots.resize_playground(detector, dials, spectrum=lambda x: x[0, 0, 0].tolist())
    )

    for name, images in dials.items():
        page.get_by_role("button", name=name).press("Enter")
        verdicts, spectra = [], set()
        for key, image in zip(["Home", "ArrowRight", "ArrowRight"], images, strict=True):
            page.get_by_role("slider", name="Antialiasing").press(key)
            drawn = torch.tensor(page.eval_on_selector("img", read_pixels)).view(32, 32, 4)
            assert drawn[..., :3].permute(2, 0, 1).tolist() == image.tolist()
            score = detector.score(image[None]).item()
            assert shown(page, "verdict") == pytest.approx([score], abs=0.01)

            verdicts.append("Accepted" in page.inner_text("output"))
            dot = float(page.get_attribute("circle", "cy"))
            assert (dot > float(page.get_attribute(".cut", "y1"))) == verdicts[-1]
            spectra.add(page.locator(".trace").first.get_attribute("points"))
        assert verdicts == detector.accepts(images).tolist()
        assert (verdicts[0], verdicts[-1], len(spectra)) == (False, True, 3)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def open_moons(page, **options):
    layouts = {name: data.moon_outliers(name, 80) for name in ("collapsed", "surrounding")}
    page.set_content(plots.moons_playground(data.moons(200), layouts, PROBES, **options))
    settle(page)
    return layouts


def outliers_in(page):
    return torch.tensor(page.eval_on_selector(".moons", "(box) => box.computed.points")[200:])


def test_the_page_trains_the_network_that_torch_trains(page):
    layouts = open_moons(page, steps=30, seed=3)
    moons = data.moons(200)
    points = torch.cat([moons.inputs, layouts["collapsed"].inputs]).double()
    labels = torch.cat([moons.labels, torch.full((80,), 2)])
    network = models.build("mlp width=24", 3, seed=3).double().requires_grad_()
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
    for _ in range(30):
        optimizer.zero_grad()
        F.cross_entropy(network(points), labels).backward()
        optimizer.step()

    read = "(box, points) => points.map((point) => [...box.computed.network.forward(point)])"
    logits = torch.tensor(page.eval_on_selector(".moons", read, PROBES.tolist()))
    torch.testing.assert_close(logits, network(PROBES.double()).float(), rtol=0, atol=1e-4)
    id_rejected = (network(points[:200]).argmax(1) == 2).double().mean().item()
    assert shown(page, "Probes", "ID") == [(logits.argmax(1) == 2).sum(), id_rejected]


@pytest.mark.parametrize("hand", HANDS)
def test_painting_a_fence_closes_the_regions(page, hand):
    open_moons(page)
    assert shown(page, "Edge")[0] < 0.5
    stroke(page, hand, [(10, -7), (-11, -7), (-11, 6), (10, 6)])
    assert shown(page, "Edge", "ID") == [1, 0]
    corner = "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, 1, 1).data]"
    assert page.eval_on_selector("canvas", corner) == [128, 128, 128, 255]  # the dustbin's grey


def test_dragging_erasing_and_clearing_outliers(page):
    start = open_moons(page, steps=60)["collapsed"].inputs
    page.get_by_role("button", name="Drag").click()
    stroke(page, "mouse", [(10, 0), (10, -7)])
    moves = outliers_in(page) - start
    held = moves.norm(dim=1) > 0
    assert 0 < held.sum() < 80
    seven_presses_up = torch.tensor([0, 7 * 6.6 / KEY_STEPS]).expand_as(moves[held])
    torch.testing.assert_close(moves[held], seven_presses_up, rtol=0, atol=0.03)

    page.get_by_role("button", name="Erase").click()
    stroke(page, "mouse", [(10, -7)])
    assert len(outliers_in(page)) == 80 - held.sum()

    page.get_by_role("button", name="None").click()
    settle(page)
    assert shown(page, "Edge", "Probes", "ID") == [0, 0, 0]


@pytest.fixture(scope="module")
def defenders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OODLIB_CACHE", str(tmp_path_factory.mktemp("cache")))
        return experiments.playground_detectors()


@pytest.fixture(scope="module")
def faces(digits):
    return digits.test_set("faces").inputs[:30, :1] / 255


def assert_walks_are_torchs(page, defenders, *, target, epsilon, weight):
    """At every step: the logits, the gradient of Eq. 1, the step taken, and the verdict."""
    settle(page)
    walks = page.eval_on_selector(".attack", WALKS)
    for detector, walk, words in zip(
        defenders.values(), walks, page.locator(".outcome output").all_inner_texts(), strict=True
    ):
        found = {name: torch.tensor([step[name] for step in walk]) for name in walk[0]}
        x = found["image"].float().view(21, 1, 28, 28).requires_grad_()
        logits = detector.model(x)
        cross_entropy = F.cross_entropy(logits, torch.full((21,), target), reduction="none")
        loss = weight * detector.distance(x) / detector.spread + cross_entropy
        (gradient,) = torch.autograd.grad(loss.sum(), x)
        torch.testing.assert_close(found["logits"], logits, rtol=0, atol=1e-4)
        # In float32, a ReLU within rounding of its kink may fall on its other side.
        errors = (found["gradient"] - gradient.flatten(1)).norm(dim=1)
        errors /= gradient.flatten(1).norm(dim=1)
        assert errors.quantile(0.9) < 1e-3 and errors.max() < 0.1

        images = x.detach().flatten(1)
        moved = images - 2.5 * epsilon / 20 * found["gradient"].sign()
        clipped = moved.clamp(images[0] - epsilon, images[0] + epsilon).clamp(0, 1)
        torch.testing.assert_close(images[1:], clipped[:-1])

        accepted = detector.accepts(x.detach())
        succeeded = accepted & (logits.argmax(1) == target)
        assert found["isAccepted"].tolist() == accepted.tolist()
        assert found["hasSucceeded"].tolist() == succeeded.tolist()
        assert ("Rejected" not in words, "succeeds" in words) == (accepted[-1], succeeded[-1])
        assert ("holds" in words) == (not accepted[0] and not accepted[-1])
    return torch.tensor(walks[0][0]["image"]).view(1, 28, 28)


def test_the_attack_follows_its_controls_and_agrees_with_torch(page, defenders, faces):
    hostile = "</script><b>mine"
    images = {"first": faces[0], hostile: faces[1]}
    page.set_content(plots.attack_playground(defenders, images, epsilon=0.2, target=3))
    clean = assert_walks_are_torchs(page, defenders, target=3, epsilon=0.2, weight=0.1)
    torch.testing.assert_close(clean, faces[0])

    page.get_by_role("button", name=hostile).tap()
    page.get_by_label("Target class").select_option("8")
    page.get_by_role("slider", name="Budget ε").fill("153")
    page.get_by_role("slider", name="Weight λ").press("ArrowRight")
    clean = assert_walks_are_torchs(page, defenders, target=8, epsilon=0.6, weight=1)
    torch.testing.assert_close(clean, faces[1])
    assert "succeeds" in page.locator(".outcome").first.inner_text()

    page.get_by_role("slider", name="Step").fill("0")
    assert "Rejected" in page.locator(".outcome").first.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("hand", HANDS)
def test_a_drawing_is_attacked(page, defenders, faces, hand):
    page.set_content(plots.attack_playground(defenders, {"face": faces[0]}, epsilon=0.2))
    page.get_by_role("button", name="Blank").click()
    stroke(page, hand, [(-8, -6), (8, -6)])
    drawn = assert_walks_are_torchs(page, defenders, target=0, epsilon=0.2, weight=0.1)[0]
    assert drawn[7:9, 6:22].min() > 0.9  # the line lies 6 pixels above the middle
    assert drawn[:5].max() == drawn[11:].max() == 0


def test_the_robust_network_holds_out_longer_but_not_for_ever(defenders, faces):
    def ow_tsr(name, epsilon):
        detector = defenders[name]
        options = {"epsilon": epsilon, "steps": 20, "lambdas": [0.1]}
        targets = torch.arange(30) % 10
        return attacks.open_world(detector, detector.model, faces, targets, **options).ow_tsr

    assert ow_tsr("natural", 0.2) > ow_tsr("robust", 0.2) + 0.3
    assert ow_tsr("robust", 0.6) > 0.9
