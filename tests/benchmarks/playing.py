"""Time the two playgrounds that compute, in a headless Chromium.

    python tests/benchmarks/playing.py [--browser PROGRAM]

Each action is timed from a click to the end of its animation. "Processor" counts only the time for
which the page's thread was running, so other work on the machine changes it less.
"""

import argparse
import shutil
import statistics

import torch
from playwright.sync_api import sync_playwright

from oodlib import data, experiments, plots

REPEATS = 7
CLICK_AND_WAIT = """async (button) => {
  const box = button.closest(".playground");
  const start = performance.now();
  button.click();
  while (box.ariaBusy === "true") await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""


def actions():
    """The markup of a playground and the button to press, by the name of the action."""
    moons = data.moons(200)
    probes = torch.tensor([[-1.7, 1.0], [-2.0, -1.0], [2.0, 1.5], [3.0, -2.0]])
    found = {}
    for count in (80, 300):  # as the chapter starts, and the most that can be painted
        layouts = {"surrounding": data.moon_outliers("surrounding", count)}
        markup = plots.moons_playground(moons, layouts, probes)
        found[f"Retrain with {count} outliers"] = (markup, "Surrounding")

    face = data.task("digits", size=28).test_set("faces").inputs[0, :1]
    defenders = experiments.playground_detectors()
    markup = plots.attack_playground(defenders, {"Face": face}, epsilon=0.2)
    found["Attack both networks"] = (markup, "Face")
    return found


def measure(page, markup, button):
    """The seconds that each click took, and the mean seconds of the processor's time."""
    send = page.context.new_cdp_session(page).send
    send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_seconds():
        metrics = send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    page.set_content(markup)
    page.wait_for_selector("[aria-busy=false]")
    pressed = page.get_by_role("button", name=button).element_handle()
    before = busy_seconds()
    seconds = [pressed.evaluate(CLICK_AND_WAIT) for _ in range(REPEATS)]
    return seconds, (busy_seconds() - before) / REPEATS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--browser", default="chromium")
    program = shutil.which(parser.parse_args().browser)
    if program is None:
        parser.error("install Chromium, or name it with --browser")

    print("| Action | Median | Slowest | Processor |\n|---|---|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        for name, (markup, button) in actions().items():
            seconds, processor = measure(browser.new_page(), markup, button)
            figures = [statistics.median(seconds), max(seconds), processor]
            print(f"| {name} | " + " | ".join(f"{figure:.2f} s" for figure in figures) + " |")


if __name__ == "__main__":
    main()
