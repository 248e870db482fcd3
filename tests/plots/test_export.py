"""Tables as LaTeX, and figures as PDF."""

import io

import matplotlib
import pytest
import torch
from matplotlib.backends.backend_pdf import PdfPages

from oodlib import plots
from oodlib.results import rows


def results(*measured):
    return rows.table([{"detector": name} | row for name, row in measured])


FPR = results(("knn k=10", rows.row("fpr", 0.123, 50, (0.1, 0.15))))


def body(table):
    return table.to_latex().splitlines()[2:-2]


def test_a_table_has_its_intervals_signs_and_blanks():
    table = results(
        ("knn k=10", rows.row("fpr", 0.123, 50, (0.1, 0.15))),
        ("knn k=10", rows.row("fpr_change", -0.02, 50, (-0.05, 0.01))),
        ("odin", rows.row("fpr", 1, 50, (1, 1))),
        ("msp", rows.row("missing", float("nan"), 0)),
    )
    assert plots.table(table, ["fpr", "fpr_change"], by="detector").to_latex().splitlines() == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"Detector & FPR at 95\% TPR (\%)~$\downarrow$ & "
        r"Change in FPR (\%)~$\downarrow$ \\ \midrule",
        r"kNN k=10 & 12.3 {\scriptsize (10.0--15.0)} & $-$2.0 {\scriptsize ($-$5.0 to 1.0)} \\",
        r"ODIN & 100.0 & -- \\",
        r"Maximum softmax (not available) & -- & -- \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_sections_of_unlike_widths_fit_in_the_widest():
    table = results(*[("odin", rows.row("auroc", 0.5, 9))] * 3)
    table = table.assign(ood_set=["a", "a", "b"], training=["natural", "robust", "robust"])
    shown = plots.table(table, "auroc", by="detector", across="ood_set", split="training")
    assert shown.to_latex().startswith(r"\begin{tabular}{lrr}")
    assert body(shown) == [
        r"\multicolumn{3}{l}{\emph{AUROC (\%)~$\uparrow$}} \\",
        r"\multicolumn{3}{l}{\emph{Natural training}} \\",
        r"Detector & A \\ \midrule",
        r"ODIN & 50.0 \\",
        r"\multicolumn{3}{l}{\emph{Adversarial training}} \\",
        r"Detector & A & B \\ \midrule",
        r"ODIN & 50.0 & 50.0 \\",
    ]


@pytest.mark.parametrize(
    "name, printed",
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("R&D_1 #2 $5 9%", r"R\&D\_1 \#2 \$5 9\%"),
        ("^^41~", r"\textasciicircum{}\textasciicircum{}41\textasciitilde{}"),
        ("[a]\n\n*", "{[}a]  {*}"),
    ],
)
def test_a_users_name_stays_text(name, printed):
    table = results((name, rows.row("fpr", 0.5, 9)))
    assert body(plots.table(table, "fpr", by="detector"))[1] == rf"{printed} & 50.0 \\"


def test_an_empty_table_is_not_exported():
    with pytest.raises(ValueError, match="no results"):
        plots.table(FPR, "auroc", by="detector").to_latex()


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plots.bars(FPR, "fpr", by="detector"),
        lambda: plots.gallery({"a": torch.zeros(1, 3, 4, 4)}),
    ],
    ids=["chart", "picture"],
)
def test_a_pdf_embeds_truetype_fonts_and_no_setting_changes(draw):
    before = dict(matplotlib.rcParams)
    pdf = io.BytesIO()
    draw().savefig(pdf, format="pdf")
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()
    assert dict(matplotlib.rcParams) == before


def test_a_pdf_of_many_pages_is_written_wholly_under_the_callers_settings():
    def pages(figure):
        pdf = io.BytesIO()
        with PdfPages(pdf, metadata={"CreationDate": None}) as file:
            file.savefig(figure)
        return pdf.getvalue()

    ours, plain = plots.panels.PaperFigure(), matplotlib.figure.Figure()
    for figure in (ours, plain):
        figure.text(0.5, 0.5, "FPR")
    assert pages(ours) == pages(plain)
