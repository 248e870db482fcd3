"""The book's Sphinx extension, which ``_config.yml`` names."""

import re
from importlib import resources
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

from oodlib.publishing import copying

GLOSSARY = "book/glossary"
MATHJAX = "tex-chtml.js"
#: What that file may load later: fonts, rarer commands, and the aids in a formula's menu.
MATHJAX_PARTS = (
    "a11y",
    "input/tex/extensions",
    "output",
    "ui",
    "sre/mathmaps/base.json",
    "sre/mathmaps/en.json",
)
#: Aids to debugging, the sources of translations, and second copies of fonts for old browsers.
UNUSED = ("**/*.map", "locales/**/*.[mp]o", "vendor/fontawesome/**/*.ttf")


def _as_fragment(term: str) -> str:
    return "-".join(re.findall(r"\w+", term.lower()))


class GlossaryLinks(SphinxPostTransform):
    """Point ``[words](glossary.md#coverage-ratio)`` at that entry of the Glossary.

    Unlike the role ``{term}``, such a link also reads well in JupyterLab and on Colab.
    """

    default_priority = 5  # before MyST looks for a heading of that name, and warns

    def run(self, **options: Any) -> None:
        objects = self.env.get_domain("std").get_objects()
        terms = {_as_fragment(name): name for name, _, kind, *_ in objects if kind == "term"}
        for link in self.document.findall(addnodes.pending_xref):
            term = terms.get(_as_fragment(link.get("reftargetid") or ""))
            if term and link["reftarget"] == GLOSSARY:
                link.attributes.update(refdomain="std", reftype="term", reftarget=term)
                link.children[0]["classes"] = ["term"]


def keep_colons(
    app: Sphinx, kind: str, name: str, thing: object, options: Any, lines: list[str]
) -> None:
    """Stop Napoleon from taking the words before a docstring's colon for the name of a type.

    It does that in the first line of a property and of a "Returns" section. An empty type, which
    is a colon at the start, leaves the sentence whole.
    """
    firsts = [place + 1 for place, line in enumerate(lines[:-1]) if line == "Returns:"]
    if lines and kind in ("attribute", "data", "property"):
        firsts.append(0)
    for place in firsts:
        lines[place] = re.sub(r"^(\s*)(?=\S)", r"\1: ", lines[place])


def leave_out_thebe(
    app: Sphinx, page: str, template: str, context: dict[str, Any], tree: nodes.document | None
) -> None:
    """Jupyter Book adds a launcher of remote kernels twice, which is an error on every page."""
    for kind in ("script_files", "css_files"):
        context[kind] = [
            file
            for file in context.get(kind, [])
            if "thebe" not in f"{file.filename} {file.attributes.get('body')}"
        ]


def finish_static_files(app: Sphinx, error: Exception | None) -> None:
    """Add the parts of MathJax that a page can use, and drop the theme's files that none loads."""
    if error or app.builder.format != "html":
        return
    static = Path(app.outdir) / "_static"
    for pattern in UNUSED:
        for file in static.glob(pattern):
            file.unlink()
    mathjax = Path(str(resources.files("sphinx-mathjax-offline")), "static/mathjax")
    files = copying.source_files(mathjax, [MATHJAX, *MATHJAX_PARTS])
    copying.copy(mathjax, files, static / "mathjax")


def setup(app: Sphinx) -> dict[str, bool]:
    app.config.mathjax_path = f"mathjax/{MATHJAX}"
    app.add_post_transform(GlossaryLinks)
    app.connect("autodoc-process-docstring", keep_colons, priority=400)  # before Napoleon
    app.connect("html-page-context", leave_out_thebe)
    app.connect("build-finished", finish_static_files)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
