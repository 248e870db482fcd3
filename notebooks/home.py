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
import sklearn.datasets
import torch
from IPython.display import display
from torchvision.transforms import v2
from torchvision.utils import make_grid

from oodlib import attacks, data, detectors, models, plots, training

classes = ("cat", "coffee", "rocket", "astronaut")
photographs = [v2.ToImage()(getattr(skimage.data, name)()) for name in classes]
whole = v2.Compose([v2.ToImage(), v2.Resize(112), v2.CenterCrop(112)])
pagoda = whole(sklearn.datasets.load_sample_image("china.jpg").copy())[None]


def crops(count):
    """This many random crops of each of the four photographs."""
    crop = v2.RandomResizedCrop(112, scale=(0.05, 0.7), ratio=(1, 1))
    images = [crop(photograph) for photograph in photographs for _ in range(count)]
    return data.Samples(torch.stack(images), torch.arange(4).repeat_interleave(count), classes)


def answer(image):
    """The network's class for one image, and its confidence in that class."""
    confidence, index = models.logits(network, image).softmax(dim=1)[0].max(dim=0)
    return classes[index], confidence.item()


# Train a classifier, and then a detector that accepts 95% of new crops.
torch.manual_seed(0)
train, held_out = crops(100), crops(40)
network = training.train(models.build("tiny-cnn", 4, width=8), train, epochs=8, progress=False)
detector = detectors.Mahalanobis(network, layers="hidden", epsilon=0)
detector.fit(train.inputs, train.labels).calibrate(held_out.inputs, tpr=0.95)

# The attacker wants the pagoda to be accepted, and to keep its wrong class.
mistake, confidence = answer(pagoda)
target = torch.tensor([classes.index(mistake)])
attack = attacks.open_world(detector, network, pagoda, target, epsilon=16 / 255, lambdas=[1])

# What remains only draws.
accuracy = (models.logits(network, held_out.inputs).argmax(dim=1) == held_out.labels).float().mean()
known = plots.Scene(
    "1. A network learns",
    make_grid([whole(photograph) for photograph in photographs], nrow=2, padding=0),
    answer=f"{accuracy:.0%} right",
    is_right=True,
    text="It knows four things: a cat, a cup of coffee, a rocket and an astronaut.",
)
wrong = plots.Scene(
    "2. It is sure, and wrong",
    pagoda[0],
    answer=f"{mistake}, {confidence:.0%}",
    is_right=False,
    text="It has never seen a pagoda, and has no way to say so.",
)


def judged(heading, image, text):
    """A scene with the detector's verdict on an image."""
    is_accepted = bool(detector.accepts(image))
    times = (detector.score(image) / detector.threshold).item()
    return plots.Scene(
        heading,
        image[0],
        answer=f"{answer(image)[0]}, accepted" if is_accepted else "rejected",
        is_right=not is_accepted,
        text=f"{text} This one scores {times:.2f} times the limit.",
    )


caught = judged("3. A detector catches it", pagoda, "It scores how strange an image is.")
missed = judged("4. An attack gets past", attack.inputs, "No pixel has moved by over 16/255.")
display(plots.storyboard([known, wrong, caught, missed]))

# %% [markdown]
# That toy was trained on crops of four photographs when this page was built. The chapters ask the
# same questions in earnest, by re-running two papers:
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) on teaching a network to reject, and
# [Song et al.](https://arxiv.org/abs/2007.04391) on breaking detectors. Begin with
# [Two moons](two_moons.ipynb), or bring [your own data and model](own_data.ipynb).
#
# ## Three things that we found
#
# The numbers below come from our recorded runs. In these, the network knows the photographs of
# CIFAR-10, and each detector is set to accept 95% of them.
#
# **1. It matters which [outliers](../book/glossary.md#outliers) a network learns to reject.** Some
# sets are better than others at teaching it to turn away inputs that it has never met.
# [Three cheap metrics](protection_metrics.ipynb) try to tell which, before any training.

# %% tags=["remove-input"]
from oodlib import experiments


def our_records(table, study):
    """Our rows for CIFAR-10, from the largest profile that has recorded the table."""
    rows = experiments.against_paper(table, study=study, strongest=True)
    is_ours = rows["source"].str.startswith("Ours") & (rows["study"] == study)
    return rows[is_ours & (rows["task"] == "cifar10")]


def percentages(rows, metric, by):
    """The mean of a metric, for each value of the column `by`."""
    return 100 * rows[rows["metric"] == metric].groupby(by)["value"].mean()


rejection_rows = our_records("rejection", "abbasi")
rejected = percentages(rejection_rows, "unseen_matched_rejection", by="outliers")
plots.say(
    f"At the same rejection of ID images, a network rejects {rejected.max():.0f}% of unseen OOD "
    f"images after training on the best of {len(rejected)} sets, and {rejected.min():.0f}% after "
    "the worst.",
    caption=True,
)

# %% [markdown]
# **2. An attacker who knows the detector gets past it.** We
# [attacked](end_to_end_attack.ipynb) the detectors of Song et al. with changes to the pixels that
# are too small to notice.

# %% tags=["remove-input"]
attack_rows = our_records("attack", "song").query("resize == 'aliased'")  # as in the paper
clean = percentages(attack_rows, "mean_clean_fpr", by="detector")
attacked = percentages(attack_rows, "mean_attacked_fpr", by="detector")
plots.say(
    f"The {len(clean)} detectors accept {clean.min():.0f} to {clean.max():.0f}% of OOD images, "
    f"and {attacked.min():.0f} to {attacked.max():.0f}% once those are attacked.",
    caption=True,
)

# %% [markdown]
# **3. The best detector of Song et al. largely detects how a photograph was shrunk.** A careless
# resize leaves a fine grain, and the Mahalanobis detector [sees that grain](resize_artefact.ipynb).

# %% tags=["remove-input"]
photograph_sets = ["imagenet-objects", "imagenet-sample", "flickr-photos"]
densenet_rows = our_records("detection", "densenet")
on_photographs = densenet_rows.query(f"detector == 'mahalanobis' and ood_set in {photograph_sets}")
accepted = percentages(on_photographs, "fpr", by="resize")
plots.say(
    f"On a published DenseNet, it accepts {accepted['aliased']:.0f}% of OOD photographs that have "
    f"the grain, and {accepted['antialiased']:.0f}% of the same photographs without it.",
    caption=True,
)

# %% [markdown]
# [What held up](what_held_up.ipynb) gives our verdict on each of the papers' claims, and says which
# of our runs are too small to decide one.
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
# most go in the same order. The [Glossary](../book/glossary.md) defines the terms.
#
# | Section | What it holds |
# |---|---|
# | The idea | The method, with its maths and a picture. |
# | Build it | The method in a few cells of plain PyTorch, compared with the library's. |
# | Run it | The experiment, run with the code above it. Edit that, and the tables follow. |
# | Against the paper | The published numbers, beside our recorded runs on real images and sounds. |
# | What held | The verdict on each claim, and what we make of it. |
# | Break it | A case where the method fails. |
# | Exercises | A prediction, some code that checks itself, an open question, and then a quiz. |
#
# *Build it* and *Run it* are computed when you run the notebook. By default they use digits and
# small made-up sets, so no verdict rests on them. The same cells, on real data, make the recorded
# runs. A table at the top of each chapter lists the parameters of its run. In the code, `settings`
# holds those values, and `lab` supplies the data and the trained networks that follow from them.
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
# The pagoda is cropped from
# [a photograph by danielbuechele](https://www.flickr.com/photos/danielbuechele/6061409035/)
# ([CC BY 2.0](https://creativecommons.org/licenses/by/2.0/)), which comes with scikit-learn. The
# other four photographs come with scikit-image, and are CC0 or in the public domain.
