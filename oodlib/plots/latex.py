"""The pieces of a table in LaTeX. They need no package but booktabs."""

from collections.abc import Sequence

_ESCAPES = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # At the start of a row, these two would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
        "\r": " ",
        "\N{NO-BREAK SPACE}": "~",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": "--",
        "·": r"$\cdot$",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "α": r"$\alpha$",
        "ε": r"$\varepsilon$",
        "λ": r"$\lambda$",
    }
)


def escape(text: str) -> str:
    """Text that LaTeX prints as it is, and never obeys."""
    return text.translate(_ESCAPES)


def row(cells: Sequence[str]) -> str:
    """One row, from cells that are LaTeX already."""
    return " & ".join(cells) + r" \\"


def spanning(columns: int, alignment: str, text: str) -> str:
    """A cell in italics, across several columns."""
    return rf"\multicolumn{{{columns}}}{{{alignment}}}{{\emph{{{escape(text)}}}}}"


def tabular(lines: Sequence[str], value_columns: int) -> str:
    """The lines of a table between its top and bottom rules."""
    opening = rf"\begin{{tabular}}{{l{'r' * value_columns}}}"
    return "\n".join([opening, r"\toprule", *lines, r"\bottomrule", r"\end{tabular}", ""])
