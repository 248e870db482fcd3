"""Every page in a browser: from files at a desktop's width, and under a sub-path at a phone's."""

import inspect
import pkgutil
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest

pytestmark = pytest.mark.book

LOOK = """async () => {
  if (document.querySelector(".math")) await MathJax.startup.promise;
  const all = (selector) => [...document.querySelectorAll(selector)];
  all("article details").forEach((fold) => (fold.open = true));
  for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame); // to fit them
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("pre, code, script, style, mjx-container").forEach((e) => e.remove());
  return {
    links: all("a[href]").map((a) => a.href),
    images: all("article img").map((img) => [img.naturalWidth, img.alt]),
    formulas: all(".math").filter((m) => !m.querySelector("mjx-container")).length
      + all("mjx-merror").length,
    prose: prose.textContent,
    hidden: all("article table")
      .filter((table) => table.checkVisibility())
      .filter((table) => table.offsetWidth > table.parentElement.clientWidth + 1)
      .map((table) => table.textContent.slice(0, 80)),
    overflow: document.documentElement.scrollWidth - innerWidth,
  };
}"""


class Silent(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(params=["desktop", "phone"])
def reader(request, site):
    """The book's address, and the width of the window."""
    if request.param == "desktop":
        yield site.folder.as_uri() + "/", 1366
        return
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Silent, directory=site.folder.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.folder.name}/", 375
        server.shutdown()


def test_every_page_is_whole_and_asks_for_nothing_outside(reader, site, browser):
    (base, width), faults = reader, []
    page = browser.new_page(viewport={"width": width, "height": 800})

    def guard(route):
        if route.request.url.startswith(base):
            return route.continue_()
        faults.append(f"asks for {route.request.url}")
        route.abort()

    page.route("**/*", guard)
    page.on("requestfailed", lambda request: faults.append(f"cannot load {request.url}"))
    page.on("response", lambda r: r.status >= 400 and faults.append(f"cannot load {r.url}"))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.goto(base + "index.html")
    page.wait_for_url("**/home.html", wait_until="load")

    files = [*site.folder.glob("notebooks/*.html"), *site.folder.glob("book/*.html")]
    linked = [*files, *site.folder.glob("_modules/**/*.html")]
    ids = {file: set(re.findall(r' id="([^"]+)"', file.read_text("utf-8"))) for file in linked}
    assert len(files) > 20
    for file in files:
        page.goto(base + file.relative_to(site.folder).as_posix())
        found = page.evaluate(LOOK)
        for address, anchor in map(urldefrag, found["links"]):
            if address.startswith(base):
                target = site.folder / unquote(address.removeprefix(base))
                assert target.is_file(), f"{file.name} links to {address}"
                assert not anchor or anchor in ids[target], f"{file.name} links to #{anchor}"
            else:
                assert address.startswith("https://"), f"{file.name} links to {address}"
        for pixels, alt in found["images"]:
            assert pixels and len(alt.split()) > 2 and "_images" not in alt, file.name
        assert not re.search(r"\$\S|\\[(\[]|\\(mathrm|frac|varepsilon)", found["prose"]), file.name
        assert (found["formulas"], found["overflow"], faults) == (0, 0, []), file.name
        assert found["hidden"] == [], f"{file.name} has a table with columns out of sight"


def test_no_file_holds_a_traceback_or_a_local_path(site, root):
    places = [root, site.folder.parent, Path.home() / "x"]
    local = [str(place).removesuffix("x") for place in places] + ["site-packages", "Traceback"]
    for file in site.folder.rglob("*"):
        if file.suffix in (".html", ".ipynb", ".md") or file.name == "searchindex.js":
            text = file.read_text("utf-8")
            text = re.sub(r"base64,[\w+/=]+", "", text)
            assert not [word for word in local if word in text], file.name


def test_the_site_is_under_25_megabytes(site):
    assert sum(file.stat().st_size for file in site.folder.rglob("*")) < 25e6


def test_a_search_for_a_term_leads_to_its_entry_and_its_chapter(site, browser):
    page = browser.new_page()
    page.goto((site.folder / "search.html").as_uri() + "?q=coverage+ratio")
    page.get_by_text("Search finished").wait_for()
    links = page.eval_on_selector_all(".search li > a", "all => all.map((link) => link.href)")
    pages = list(dict.fromkeys(Path(urldefrag(link).url).stem for link in links))
    assert set(pages[:2]) == {"glossary", "protection_metrics"}


def test_the_api_keeps_each_docstrings_opening_whole_and_links_to_its_source(site, browser):
    page = browser.new_page()
    page.goto((site.folder / "book/api.html").as_uri())
    read = "all => all.map((name) => [name.id, name.parentElement.lastElementChild.textContent])"
    entries = page.eval_on_selector_all("dl:is(.function, .method, .property) > dt[id]", read)
    assert len(entries) > 100
    for name, shown in entries:
        _, module, member = name.split(".", 2)
        documented = pkgutil.resolve_name(f"oodlib.{module}:{member}")
        opening = (inspect.getdoc(documented) or "").split("\n")[0]
        words = re.findall(r"\w+", opening)
        assert re.findall(r"\w+", shown)[: len(words)] == words, name
    page.locator('[id="oodlib.attacks.fgs"]').get_by_role("link", name="source").click()
    assert "def fgs(" in page.inner_text("#fgs")


def test_the_story_fits_one_screen_and_the_verdicts_two(site, browser):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    for name, part, screens in [("home", ".storyboard", 1), ("what_held_up", ".claims", 2)]:
        page.goto((site.folder / f"notebooks/{name}.html").as_uri())
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] <= screens * 768, name


def test_homes_story_turns_out_as_its_headings_say(site):
    home = (site.folder / "notebooks/home.html").read_text("utf-8")
    answers = re.findall(r'<span class="(right|wrong)">. ([^<]+)</span>', home)
    kinds, words = zip(*answers, strict=True)
    assert kinds == ("right", "wrong", "right", "wrong", "right", "wrong")
    assert int(words[1].split(", ")[1].strip("%")) >= 80
    assert words[3] == "cat, accepted"


def test_on_a_phone_the_contents_close_and_no_option_is_split(site, browser):
    page = browser.new_page(viewport={"width": 320, "height": 700})
    page.goto((site.folder / "notebooks/two_moons.html").as_uri())
    lines_of_options = """(listing) => {
      const texts = document.createTreeWalker(listing, NodeFilter.SHOW_TEXT);
      const counts = [];
      while (texts.nextNode()) {
        if (!texts.currentNode.data.startsWith("--")) continue;
        const option = new Range();
        option.selectNode(texts.currentNode);
        counts.push(option.getClientRects().length);
      }
      return counts;
    }"""
    command = page.locator(".highlight-sh pre", has_text="--only")
    for width in range(280, 400, 8):
        page.set_viewport_size({"width": width, "height": 700})
        assert set(command.evaluate(lines_of_options)) == {1}, width

    page.locator("button.secondary-toggle:visible").click()
    drawer = page.locator("#pst-secondary-sidebar-modal")
    drawer.get_by_role("link", name="Break it").click()
    drawer.wait_for(state="hidden", timeout=5000)


def test_the_playgrounds_work_inside_their_pages(site, browser):
    page = browser.new_page()
    page.goto((site.folder / "notebooks/protection_metrics.html").as_uri())
    before = page.inner_text("output[name=CD]")
    page.locator(".outlier").last.drag_to(page.locator(".playground svg"))
    assert page.inner_text("output[name=CD]") != before

    page.goto((site.folder / "notebooks/end_to_end_attack.html").as_uri())
    assert 95 <= float(page.inner_text("output[name=TPR]").strip("%")) < 96
    page.get_by_role("button", name="Attacked").click()
    page.get_by_label("Threshold", exact=True).fill("0")
    assert float(page.inner_text("output[name=TPR]").strip("%")) < 2
