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
# We turned the two papers into 27 claims: A1 to A12 from [Abbasi et
# al.](https://arxiv.org/abs/1910.08650), and S1 to S15 from [Song et
# al.](https://arxiv.org/abs/2007.04391) Each has a criterion, which the papers' own numbers meet.
# This page computes every verdict from the strongest of our records that test it, as `oodlib
# claims` does: ✓ agrees, ✗ disagrees, ? inconclusive, – not tested.
#
# **A verdict needs a test that could have gone either way.** Where our network is too weak, the
# task too easy, or the result too close to call, the claim is inconclusive, whether or not its
# criterion was met. Most of our records are from small, briefly trained networks, so that is
# the commonest verdict. It says nothing against a paper. [Departures from the
# papers](../book/departures.md) has the rules, when we set them, and how our runs differ.

# %% tags=["remove-input"]
from oodlib import experiments, plots

findings = experiments.verdicts()
plots.scoreboard(findings)

# %% [markdown]
# ## Claim by claim
#
# A criterion is met when each of its checks has the value that it *needs*. Rates are in percent,
# and differences in points. *Ours* is computed from the means over the seeds. The small figures are
# its lowest and highest value on a single seed or, for a single run, its 95% interval. A check that
# picks the worst cell can fall outside them, as each seed has its own worst. Where a claim speaks
# of the most or the least protective set without naming it, that is by our own ranking.

# %% tags=["remove-input"]
plots.claims(findings, links=True)

# %% [markdown]
# ## Your own verdicts
#
# Run `oodlib reproduce` and build the book in the same folder, and your verdicts appear here.

# %% tags=["remove-input"]
from IPython.display import display

for folder in experiments.own_records():
    yours = experiments.verdicts(folder)
    plots.say(f"Your records of the profile {folder.name}. {plots.tally(yours)}")
    display(plots.claims([finding for finding in yours if finding.seeds]))
