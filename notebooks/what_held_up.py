# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What held up
#
# We turned the two papers into 27 claims: A1 to A12 from
# [Abbasi et al.](https://arxiv.org/abs/1910.08650), and S1 to S15 from
# [Song et al.](https://arxiv.org/abs/2007.04391) Each has a criterion, which was fixed before our
# runs and which the papers' own numbers meet. This page computes every verdict from our records,
# as `oodlib claims` does: ✓ agrees, ✗ disagrees, – not tested.
#
# **A disagreement is not a refutation.** Our networks are small and briefly trained, our data is a
# reduced copy, and some sets have a stand-in. A claim that fails here may hold at the papers'
# scale; it has been shown not to hold everywhere.
# [Departures from the papers](../book/departures.md) lists the differences.

# %% tags=["remove-input"]
from oodlib import experiments, plots

findings = experiments.verdicts()
plots.scoreboard(findings)

# %% [markdown]
# Four of the disagreements on CIFAR-10 (A2, A6, A9 and A12) come from
# [one near tie](protection_metrics.ipynb) between two outlier sets, and would agree had it gone the
# other way. The traffic signs are so easy that few verdicts on them say much.
#
# ## Claim by claim
#
# A claim agrees when each of its checks has the value that it *needs*. Rates are in percent, and
# differences in points. *Ours* is computed from the means over the seeds. The small figures are
# its lowest and highest value on a single seed; a check that picks the worst cell can fall outside
# them, as each seed has its own worst. Where a claim speaks of the most or the least protective set
# without naming it, that is by our own ranking.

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
