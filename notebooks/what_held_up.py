# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What held up
#
# `oodlib claims` prints these verdicts too. One is [inconclusive](../book/glossary.md#inconclusive)
# if our set-up could explain the result, or it is too close to call. **Several rules were changed
# after we had seen a result**, and they set aside both agreements and disagreements.
# [Departures from the papers](../book/departures.md) lists each one.

# %% tags=["remove-input"]
from oodlib import experiments, plots

findings = experiments.verdicts()
plots.scoreboard(findings)

# %% tags=["remove-input"]
set_aside = [finding for finding in findings if finding.verdict == "inconclusive"]
failing = [finding for finding in set_aside if finding.outcome == "disagrees"]
plots.say(
    f"Of the {len(set_aside)} inconclusive verdicts above, {len(failing)} would disagree with the "
    "paper on the numbers alone, and the others would agree."
)

# %% [markdown]
# A claim agrees when all of its checks hold, and each picture shows the check that comes off worst.
# The interval spans our seeds or, for a single run, is its 95% interval. Rates are in percent. If
# you run `oodlib reproduce` and build the book in the same folder, your own verdicts appear below.

# %% tags=["remove-input"]
from IPython.display import display

for folder in experiments.own_records():
    yours = experiments.verdicts(folder)
    plots.say(f"Your records of the profile {folder.name}. {plots.tally(yours)}")
    display(plots.claims([finding for finding in yours if finding.seeds]))
