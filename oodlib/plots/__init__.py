"""Figures and tables for the book: a DataFrame in, a Figure out.

A chart has a panel, and a table a section, for each source and task in its table, so the same call
shows a single run, or our records beside the paper's numbers. Only rows that differ in nothing but
their seed are averaged. Those that differ in their network, their resize or any other column get
a panel each. ``figure.savefig("figure.pdf")`` embeds TrueType fonts.
"""

import lazy_loader

# Each module is imported when it is first used, so that commands need not wait for seaborn.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=["panels"],
    submod_attrs={
        "charts": [
            "bars",
            "bubbles",
            "embedding",
            "lines",
            "matrix",
            "scatter",
        ],
        "listings": ["source"],
        "notebook": ["compare", "describe", "describe_records", "play", "say"],
        "palette": ["colours"],
        "pictures": ["contact_sheet", "gallery", "neighbours", "regions"],
        "playgrounds": [
            "attack_playground",
            "coverage_playground",
            "moons_playground",
            "resize_playground",
            "threshold_playground",
        ],
        "rendering": ["show"],
        "scores": ["histograms", "roc"],
        "storyboards": ["Scene", "storyboard"],
        "tables": ["table"],
        "verdict_rows": ["claims", "scoreboard", "tally"],
        "vocabulary": ["title"],
    },
)
