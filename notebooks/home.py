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
# # Out-of-distribution detection, checked
#
# Show a chair to a network that knows only cats and dogs, and it will say "cat" or "dog", often
# with great confidence. The chair is **out-of-distribution** (OOD). This book is about teaching a
# network to say "neither", and about how far you can trust it. It re-runs two papers:
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) on choosing the outliers to train on, and
# [Song et al.](https://arxiv.org/abs/2007.04391) on breaking detectors.

# %% tags=["remove-input"]
from oodlib import experiments, plots

our_means = "source == 'Ours (laptop)' and task == 'cifar10' and ood_set == ''"
rejection = experiments.against_paper("rejection").query(our_means)
attack = experiments.against_paper("attack").query(our_means)
plots.show(
    plots.story(rejection, attack),
    "Our runs on CIFAR-10, keeping 95% of its images. Left: five networks, each taught to reject "
    "one set (C100* is part of CIFAR-100, and GTSRB-10 is traffic signs). Right: six detectors, "
    "before and after a change too small to see.",
)
plots.say(plots.tally(experiments.verdicts()))

# %% [markdown]
# Begin with [Two moons](two_moons.ipynb), see [What held up](what_held_up.ipynb), or bring
# [your own data and model](own_data.ipynb).
#
# ## How to read a chapter
#
# You need some Python, and to have trained a classifier before. Each chapter is a notebook, and
# goes in the same order. The [Glossary](../book/glossary.md) has the terms.
#
# | Section | What it holds |
# |---|---|
# | The idea | The method, with its maths and a picture. |
# | Build it | The method in a few cells of plain PyTorch, and a check that the library agrees. |
# | Run it | The experiment: a call to the function that makes the table, and its source. |
# | Against the paper | The published numbers, beside our recorded runs on real images and sounds. |
# | What held | The verdict on each claim, and what we make of it. |
# | Break it | A case where the method fails. |
# | Exercises | One to predict, one to code, and one that is open. Solutions are folded away. |
#
# *Build it* and *Run it* are live. By default they use digits and small made-up sets, and need no
# download. Once you have seen the library give what your own few lines give, you know what it does.
# From there on, each table of a paper is one function, which we call with its arguments in sight.
# Paste its source into a cell to change the experiment.
#
# The code that only draws is folded away, and so are a chapter's parameters. A small table at the
# top gives the values that the run used. In the code, `settings` holds those values, and `lab`
# supplies the data and the trained networks that follow from them.
