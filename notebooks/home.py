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
# A classifier always answers with a class that it knows, even when its input is none of them. Such
# an input is **out-of-distribution** (OOD). This book teaches you to detect one, and to find out
# how far a detector can be trusted.

# %% tags=["hide-input"]
import skimage.data
import torch
import torch.nn.functional as F
from torchvision.transforms import v2

from oodlib import attacks, detectors, models, plots

# Both come with oodlib. The detector accepts 95% of CIFAR-10's validation images.
detector = detectors.pretrained("mahalanobis-cifar10")
network = detector.model

square = v2.Compose([v2.ToImage(), v2.Resize(256), v2.CenterCrop(256)])
cat = square(skimage.data.cat())
rocket = square(skimage.data.rocket())


def shrunk(photograph, antialias=True):
    """A batch of one photograph, at the network's 32 pixels."""
    small = F.interpolate(photograph[None].float(), 32, mode="bilinear", antialias=antialias)
    return small.round().byte()


def answer(x):
    """The network's class for one image, and its confidence in that class."""
    confidence, index = models.logits(network, x).softmax(dim=1)[0].max(dim=0)
    return network.classes[index], confidence.item()


# The attacker wants the rocket to be accepted as a cat.
target = torch.tensor([network.classes.index("cat")])
attack = attacks.open_world(detector, network, shrunk(rocket), target, epsilon=8 / 255, lambdas=[1])


# What remains only draws.
def classified(heading, photograph, subject, text):
    """A scene with the network's answer for a photograph."""
    name, confidence = answer(shrunk(photograph))
    return plots.Scene(heading, photograph, f"{name}, {confidence:.0%}", name == subject, text)


def judged(heading, x, text):
    """A scene with the detector's verdict on an OOD image, shown as the network sees it."""
    is_accepted = bool(detector.accepts(x))
    rank = (detector.calibration_scores < detector.score(x)).double().mean()
    return plots.Scene(
        heading,
        F.interpolate(x, scale_factor=8)[0],
        answer=f"{answer(x)[0]}, accepted" if is_accepted else "rejected",
        is_right=not is_accepted,
        text=f"{text} It looks stranger than {rank:.1%} of known images.",
    )


story = [
    classified("1. A network answers", cat, "cat", "It has learnt CIFAR-10's ten classes."),
    classified("2. It is sure, but wrong", rocket, "rocket", "A rocket is not one of the ten."),
    judged("3. A detector catches it", shrunk(rocket), "This is the rocket as both see it."),
    judged("4. An attack gets past", attack.inputs, "No pixel has moved by over 8/255."),
]
plots.storyboard(
    story,
    "A real network and its Mahalanobis detector, which rejects the strangest 5% of known images. "
    "The rocket is an example, which we chose for its outcome.",
)

# %% [markdown]
# The chapters measure such things by re-running two papers:
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) on teaching a network to reject, and
# [Song et al.](https://arxiv.org/abs/2007.04391) on breaking detectors. Begin with
# [Two moons](two_moons.ipynb), or bring [your own data and model](own_data.ipynb).
#
# ## Three things that we found
#
# These numbers come from our recorded runs on CIFAR-10, with each detector set to accept 95% of its
# images. The networks come with oodlib, so each command checks its finding in minutes, once you
# have [the data](../book/networks.md#checking-our-numbers).
#
# ### 1. A detector can see the resize, and not the subject
#
# Shrinking a photograph without [antialiasing](../book/glossary.md#antialiasing) leaves a fine
# grain. Mahalanobis, which Song et al. count among the best detectors,
# [largely detects that grain](resize_artefact.ipynb).

# %% tags=["remove-input"]
from oodlib import experiments

PHOTOGRAPHS = ["voc-sample", "imagenet-sample", "flickr-photos"]


def recorded(table, study, metric):
    """One metric of our records on CIFAR-10."""
    return experiments.ours(table, study).query("metric == @metric")


def span(rows):
    """The least and the greatest value of some rows, in percent."""
    low = f"{100 * rows['value'].min():.0f}"
    high = f"{100 * rows['value'].max():.0f}"
    return f"{low}%" if low == high else f"{low} to {high}%"


on_the_dial = recorded("aliasing", "song", "fpr").query("detector == 'mahalanobis'")
grainy = on_the_dial.query("antialiasing == 0")
smooth = on_the_dial.query("antialiasing == 1")
plots.say(
    f"On our wide network, Mahalanobis accepts {span(grainy)} of OOD photographs that have the "
    f"grain, and {span(smooth)} of the same photographs without it.",
    origin="Recorded",
)

# %% tags=["remove-input"]
coffee = square(skimage.data.coffee())
resizes = [
    judged("With the grain", shrunk(coffee, antialias=False), "A cup of coffee, aliased."),
    judged("Without it", shrunk(coffee), "The same cup, antialiased."),
]
plots.storyboard(resizes, "Another chosen example, on the small network.")

# %% [markdown]
# ```sh
# oodlib verify resize
# ```
#
# ### 2. An attacker who knows the detector gets past it
#
# We [attacked](end_to_end_attack.ipynb) the six detectors of Song et al. with changes that are
# hard to see. An attack succeeds if the photograph is accepted as the class that the attacker
# chose. You can [break some detectors yourself](break_these_detectors.ipynb).

# %% tags=["remove-input"]
successes = recorded("attack", "song", "ow_tsr")
successes = successes.query("resize == 'aliased' and ood_set in @PHOTOGRAPHS")
autoencoder = successes.query("detector == 'autoencoder'")
others = successes.query("detector != 'autoencoder'")
plots.say(
    f"On our wide network, the attack succeeds on {span(others)} of the aliased photographs "
    f"against {others['detector'].nunique()} of the detectors, and on {span(autoencoder)} "
    "against the autoencoder.",
    origin="Recorded",
)

# %% [markdown]
# ```sh
# oodlib verify song-table3
# ```
#
# ### 3. It matters which outliers a network learns to reject
#
# Some sets of [outliers](../book/glossary.md#outliers) are better than others at teaching a network
# to [turn away](rejection.ipynb) what it has never met.
# [Three cheap metrics](protection_metrics.ipynb) rank the sets before any such training, though in
# [our larger study](composing_outliers.ipynb) they did not pick reliably.

# %% tags=["remove-input"]
ranks = recorded("protection", "abbasi", "rank").query("outliers != 'gaussian'")
ranks = ranks.groupby("outliers")["value"].mean()
rejected = recorded("rejection", "abbasi", "unseen_matched_rejection")
rejected = rejected.groupby("outliers")["value"].mean()
plots.say(
    f"A network that trains on the set that they rank first rejects {rejected[ranks.idxmin()]:.0%} "
    "of the other natural sets. One that trains on the natural set that they rank last rejects "
    f"{rejected[ranks.idxmax()]:.0%}.",
    origin="Recorded",
)

# %% [markdown]
# Those are means over three seeds. This checks the first:
#
# ```sh
# oodlib verify abbasi-table1
# ```
#
# [What held up](what_held_up.ipynb) gives our verdict on each of the papers' claims.
#
# ## Run it yourself
#
# You need Python 3.11 or newer. You need no GPU and no data set. Download or clone oodlib's
# repository, and type these lines in its folder:
#
# ```sh
# python3 -m venv .venv
# source .venv/bin/activate
# python -m pip install . jupyterlab
# python -m jupyterlab notebooks
# ```
#
# On Windows, the first two lines are `py -m venv .venv` and `.venv\Scripts\activate`. JupyterLab
# opens in your browser. Open `two_moons.ipynb`, and choose *Run → Run All Cells*.
#
# | To do this | Type this |
# |---|---|
# | Run one chapter from the terminal | `oodlib run two_moons` |
# | Build this site, in `_build/book` | `oodlib build` |
# | Make notebooks for [a class](../book/teaching.md) | `oodlib init class --student` |
#
# ## How to read a chapter
#
# You should know some Python, and have trained a classifier before. Each chapter is a notebook, and
# the [Glossary](../book/glossary.md) defines its terms.
#
# A chapter opens with its answer: the paper's result beside ours, and the command that checks it.
# Then it builds the method in plain PyTorch, runs it, and breaks it. Exercises and a quiz come
# last. A label on each figure and table says where its numbers come from:
#
# | Label | The numbers are |
# |---|---|
# | **Demo** | Computed as the notebook runs, on small built-in data. No verdict rests on them. |
# | **Recorded** | From our longer runs of the same cells, on real images and sounds. |
# | **Paper** | As published. |
#
# In a chapter's code, `settings` holds the values of its parameters, and `lab` supplies the data
# and the trained networks that follow from them.
#
# ## How to cite
#
# Please cite the two papers, which are in the [Bibliography](../book/bibliography.md). For this
# book, use:
#
# ```bibtex
# @misc{oodlib,
#   author = {{The oodlib developers}},
#   title = {oodlib: out-of-distribution detection, checked},
#   year = {2026},
# }
# ```
#
# The photographs come with scikit-image. The cat is by Stefan van der Walt and the coffee by Rachel
# Michetti (both CC0), and the rocket is by SpaceX (public domain).
