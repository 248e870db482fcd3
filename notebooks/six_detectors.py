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
# # Six detectors
#
# **A detector was published with near-perfect results. Will it do as well on another OOD set,
# another network or another task?**
#
# In this chapter you will meet six ways to score an input, build two of them, and change one thing
# at a time. It assumes the score, threshold and FPR of
# [Calibrated networks](calibrated_networks.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to report on: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, with options as in "knn k=10"
objective = None  # a loss of your own, as module:Class; it gets rows of its own
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the classifier
objectosphere = None  # give Agnostophobia the Objectosphere loss
second_network = None  # the other architecture, as "densenet depth=22 growth=8"
second_task = None  # a task with more classes
resize_set = None  # large images, to shrink in two ways

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    test_sets=test_sets,
    outliers=outliers,
    validation_sets=validation_sets,
    methods=methods,
    objective=objective,
    network=network,
    resize=resize,
    seed=seed,
    device=device,
    epochs=epochs,
    objectosphere=objectosphere,
    second_network=second_network,
    second_task=second_task,
    resize_set=resize_set,
)
settings = lab.settings
plots.describe(lab)

# %%
import pandas as pd
import torch

from oodlib import detectors, experiments, metrics, models
from oodlib.experiments import beyond, song


def inputs_of(sets):
    """The inputs of each set, without their labels."""
    return {name: samples.inputs for name, samples in sets.items()}


ood_sets = inputs_of(lab.test_sets)

# %% tags=["hide-input"]
plots.show(
    plots.gallery({lab.task_name: lab.task.test.inputs} | ood_sets),
    "The ID data (top) and the OOD test sets. No detector is trained or tuned on any of them.",
)

# %% [markdown]
# ## The idea
#
# [Song et al.](https://arxiv.org/abs/2007.04391) test six detectors. Each gives a score, larger
# for more OOD, and they come in three families.
#
# **Read an ordinary classifier.**
#
# - **ODIN** divides the logits by a *temperature* $T$, moves the image a small step in the
#   direction that raises the confidence, and then scores low confidence as OOD. ID images tend to
#   gain more from that step.
# - **Mahalanobis** fits one Gaussian to each class's features $f$, with means $m_c$ and a shared
#   covariance $\Sigma$. It takes the distance to the nearest class at several layers, and a
#   logistic regression weights the layers:
#
# $$d(x) = \min_c \, \big(f(x) - m_c\big)^\top \Sigma^{-1} \big(f(x) - m_c\big).$$
#
# **Train the classifier on outliers.** Both of these are calibrated networks, scored by their
# confidence.
#
# - **Network Agnostophobia** gives one outlier set the weight of one class.
# - **Outlier Exposure** fine-tunes on a broad pool, with two outliers to each ID image.
#
# **Use no classifier at all.**
#
# - A **denoising autoencoder** learns to rebuild ID images, and scores by its squared error.
# - **Deep SVDD** learns a map $\varphi$ that takes ID images close to a point $c$, and scores by
#   $\lVert \varphi(x) - c \rVert^2$.
#
# The [Detector reference](../book/detectors.md) has every formula and setting.
#
# ## Build it
#
# ODIN and Mahalanobis need nothing but a trained classifier, so we can build both here. We try them
# on a few images from the first OOD set.

# %%
classifier = lab.vanilla()
ood_name, ood = next(iter(ood_sets.items()))

few = ood[:8] / 255 if ood.dtype == torch.uint8 else ood[:8]  # a network takes floats in [0, 1]
if few.ndim == 4:  # the library's memory layout, so that we round exactly as it does
    is_ours = isinstance(classifier, models.Network)
    few = few.contiguous(memory_format=torch.channels_last if is_ours else torch.contiguous_format)

# %% [markdown]
# ### ODIN
#
# Let $z_1 \ge z_2 \ge \dots$ be the logits of $x$, divided by $T$ and sorted. The confidence $S$ is
# the softmax probability of $z_1$. It often rounds to 1, so we score by the log-odds against it,
# which puts inputs in the same order as $1 - S$ and keeps them apart:
#
# $$u(x) = \log \frac{1 - S}{S} = \log \sum_{c > 1} e^{z_c} - z_1 .$$


# %%
def uncertainty(model, x, temperature):
    """u(x): the log-odds against the most likely class."""
    logits = model(x).double() / temperature
    z = logits.sort(dim=1, descending=True).values
    return z[:, 1:].logsumexp(dim=1) - z[:, 0]


# %% [markdown]
# ODIN's step moves every pixel by $\varepsilon$, in whichever direction lowers $u$. Its score is
# the uncertainty that is left:
#
# $$\tilde x = x - \varepsilon \, \mathrm{sign} \, \nabla_x u(x), \qquad D(x) = u(\tilde x).$$
#
# The gradient is with respect to the image, and the weights stay as they are. Each $u$ depends on
# its own image alone, so one backward pass through their sum gives every image its gradient.


# %%
def odin_score(model, x, *, temperature, step):
    """D(x): the uncertainty after one signed step that lowers it."""
    x = x.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(uncertainty(model, x, temperature).sum(), x)
    with torch.no_grad():
        moved = x - step * gradient.sign()
        return uncertainty(model, moved, temperature)


# %% [markdown]
# That is all of ODIN. Given the same $T$ and $\varepsilon$, the library's must give the same
# scores, and `assert_close` stops the notebook if it does not.

# %%
odin_by_hand = odin_score(classifier, few, temperature=10, step=0.01)
odin = detectors.ODIN(classifier, temperature=10, epsilon=0.01, device="cpu")
odin_by_library = odin.score(few)
torch.testing.assert_close(odin_by_hand, odin_by_library)

without_step = odin_score(classifier, few, temperature=10, step=0)

# %% tags=["hide-input"]
plots.say(
    f"The mean score is {odin_by_hand.mean():.4f} by hand, and {odin_by_library.mean():.4f} from "
    f"the library. Without the step it would be {without_step.mean():.4f}."
)

# %% [markdown]
# ### The Mahalanobis score
#
# We take its simplest form, with one layer: $f(x)$ is the input of the classifier's last layer.
# Each $m_c$ is the mean of a class's training features. $\Sigma$ is the covariance of what is left
# when every feature vector has had its own class's mean taken away.
#
# A unit that never fires has no variance, and then $\Sigma$ has no inverse. The *pseudo-inverse*
# leaves out such directions. As in the library, a variance counts as none if it is small enough to
# be a rounding error.


# %%
def fit_gaussians(features, labels):
    """The class means m_c, and the pseudo-inverse of the shared covariance Σ."""
    classes, class_index = labels.unique(return_inverse=True)
    means = torch.stack([features[labels == c].mean(dim=0) for c in classes])
    deviations = features - means[class_index]
    covariance = deviations.T @ deviations / len(features)

    largest_variance = torch.linalg.eigvalsh(covariance).max()
    rounding = 1e-10 * largest_variance + 1e-13 * means.square().mean()
    return means, torch.linalg.pinv(covariance, atol=rounding, hermitian=True)


# %% [markdown]
# The score is the formula for $d(x)$ above, line by line. $\Sigma^{-1}$ makes a difference count
# for much in a direction where ID features vary little.


# %%
def mahalanobis_distance(features, means, inverse_covariance):
    """d(x): the squared distance to the nearest class."""
    differences = features[:, None] - means  # inputs x classes x features
    to_each_class = (differences @ inverse_covariance * differences).sum(dim=2)
    return to_each_class.amin(dim=1)


# %% [markdown]
# We fit it on a few hundred training images, and the library's on the same ones. Inverting $\Sigma$
# magnifies rounding errors, so we ask the two to agree to one part in a thousand.

# %%
some = lab.task.train.draw(500, seed=settings.seed)
train_features = models.features(classifier, some.inputs, device="cpu").double()
ood_features = models.features(classifier, few, device="cpu").double()

means, inverse_covariance = fit_gaussians(train_features, some.labels)
distance_by_hand = mahalanobis_distance(ood_features, means, inverse_covariance)

last_layer = detectors.Mahalanobis(classifier, layers="last", epsilon=0, device="cpu")
distance_by_library = last_layer.fit(some.inputs, some.labels).score(few)
torch.testing.assert_close(distance_by_hand, distance_by_library, rtol=1e-3, atol=1e-6)

# %% tags=["hide-input"]
plots.say(
    f"The mean distance is {distance_by_hand.mean():,.1f} by hand, and "
    f"{distance_by_library.mean():,.1f} from the library."
)

# %% [markdown]
# The full detector does that at several layers, after an input step like ODIN's, and weights the
# distances.
#
# ## Run it
#
# Any detector takes three calls: `fit` on training data, `calibrate` on ID data that the network
# has not seen, and then `score` or `accepts`. The threshold keeps 95% of that ID data, and never
# moves again in this part of the book. Here they are for Mahalanobis.

# %%
train = lab.task.train.draw(settings.fit_samples, seed=settings.seed)

mahalanobis = detectors.Mahalanobis(classifier, device=settings.device)
mahalanobis.fit(train.inputs, train.labels)
mahalanobis.calibrate(lab.task.validation.inputs)
fpr = mahalanobis.accepts(ood).float().mean()

# %% tags=["hide-input"]
plots.say(f"It accepts {fpr:.1%} of {ood_name}: that is its FPR.")

# %% [markdown]
# That one had no outliers to tune on. `experiments.systems` returns each of the six as the paper
# uses it: with its own network, and tuned on validation outliers. A *system* is a detector together
# with the classifier that it guards. If the parameter `methods` names detectors, we get those
# instead.

# %%
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
systems = experiments.systems(lab, six)

id_inputs = lab.task.test.draw(1000, seed=settings.seed).inputs
first_sets = {name: ood_sets[name] for name in list(ood_sets)[:4]}
scores = {}
for method, (detector, _) in systems.items():
    scores[method] = {"ID": detector.score(id_inputs)}
    for name, x in first_sets.items():
        scores[method][name] = detector.score(x)

# %% tags=["hide-input"]
thresholds = {method: system.detector.threshold for method, system in systems.items()}
plots.show(
    plots.histograms(scores, thresholds=thresholds),
    "Whatever lies left of a dashed line is accepted, so look for OOD sets that overlap the grey "
    "ID data. Scores beyond an axis are gathered in its end bin.",
)

# %% tags=["hide-input"]
plots.show(
    plots.roc(scores),
    "The same scores at every threshold. A curve below the diagonal is worse than guessing.",
)

# %% [markdown]
# ### Change the OOD set
#
# The paper's Table 1 is every detector against every set, and `song.detection_table` makes it. We
# add six further detectors, which are introduced below.

# %%
others = ["msp", "energy", "knn", "mahalanobis-last", "mahalanobis-unit", "a-cnn"]
id_test = lab.task.test.draw(2 * settings.test_samples)  # the same images for every seed

detection = song.detection_table(
    experiments.systems(lab, six + others),
    id_test,
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)

# %% [markdown]
# This is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(song.detection_table)

# %% tags=["hide-input"]
results = lab.labelled(detection)
plots.show(
    plots.matrix(results.query("family == 'six'"), "fpr", rows="detector"),
    "The paper's six. Lighter is better. Read along a row to see how much the set matters.",
)

# %% [markdown]
# The paper leaves out some detectors that are widely used. **Maximum softmax** is the plain
# network's confidence, and **energy** is $-\log \sum_c e^{f_c}$ over its logits. **kNN** is the
# distance to the $k$-th nearest training image. Two cheaper forms of Mahalanobis read only the
# last layer, as ours did, and the **A-CNN** is the first paper's dustbin network.

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results.query("family == 'other'"), "fpr", rows="detector"),
    "Detectors that are not in the paper, on the same sets.",
)

# %% [markdown]
# The mean FPR leaves out noise. Small figures are 95% intervals.

# %% tags=["hide-input"]
plots.table(results, ["accuracy", "tpr", "mean_fpr"], by="detector", split="family")

# %% [markdown]
# ### Change the network
#
# The data, the detectors and the function stay the same, and only the architecture differs. The
# autoencoder and Deep SVDD never read the classifier, so we leave them out.

# %%
with_classifier = ["odin", "agnostophobia", "mahalanobis", "outlier-exposure"]
other_network = lab.replace(network=settings.second_network, epochs=settings.second_epochs)

on_other_network = song.detection_table(
    experiments.systems(other_network, with_classifier),
    other_network.task.test.draw(2 * settings.test_samples),
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)

# %% tags=["hide-input"]
results = other_network.labelled(on_other_network)
plots.show(
    plots.matrix(results, "fpr", rows="detector"),
    f"The same sets, with the network {settings.second_network}. "
    "Compare cell by cell with the first matrix.",
)
plots.table(results, ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# ### Change the task
#
# With more classes, a network is less sure even of its ID data, which may leave a detector less to
# go on. A new task has its own test data and OOD sets, and the profile may give it fewer detectors.

# %%
other_task = lab.replace(task=settings.second_task)

on_other_task = song.detection_table(
    experiments.systems(other_task, six + others),
    other_task.task.test.draw(2 * other_task.settings.test_samples),
    inputs_of(other_task.test_sets),
    resamples=other_task.settings.resamples,
    device=settings.device,
)

# %% tags=["hide-input"]
plots.describe(other_task)
results = other_task.labelled(on_other_task)
plots.show(plots.matrix(results, "fpr", rows="detector"), "A task with more classes.")
plots.table(results, ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# Do not expect the demo to show that. Its second task has more classes but is not harder: the
# letters are drawn by a program, and vary less than handwriting does. The recorded runs below make
# the real comparison, between CIFAR-10 and Tiny-ImageNet.

# %% [markdown]
# ## Against the paper
#
# The paper uses a WRN-28-10, trained for hours on a GPU. Our recorded runs use a small network
# and reduced copies of the sets (see [Data](../book/data.md)), with Tiny-ImageNet at 32 px. The
# paper does not say what it tuned on; we never tune on a test set. For Table 2 we also have a
# published DenseNet-100 and whole sets, with the photographs shrunk in two ways.

# %% tags=["hide-input"]
recorded = experiments.against_paper("detection")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded.query("family == 'six'"), "fpr", rows="detector"),
    "Tables 1 (top) and 6 (bottom) of the paper beside the recorded runs.",
)

# %% tags=["hide-input"]
plots.table(recorded, ["accuracy", "mean_fpr"], by="detector", split="family")

# %% tags=["hide-input"]
recorded = experiments.against_paper("architecture")
plots.show(
    plots.matrix(recorded.query("family == 'six'"), "fpr", rows="detector"),
    "Table 2 of the paper, beside a slim DenseNet (laptop) and the published DenseNet-100 "
    "(thorough). Noise is never resized, so the antialiased panel leaves it out.",
)
plots.table(recorded.query("family == 'six'"), ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# ## What held
#
# **On a network of the paper's strength, its Table 2 reproduces.** With the photographs aliased, as
# the code of Song's group shrinks them, Mahalanobis rejects nearly all of them and beats ODIN.
# Antialias the same photographs and it accepts most, as the paper's accepts Internet Photos.
#
# Table 1 has been recorded only on a small network, so the claims that rest on it are inconclusive.
# There too a detector's FPR depends heavily on the OOD set, and the detectors that use the
# classifier beat those that do not.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="six_detectors"))

# %% [markdown]
# ## Is it the meaning or the resize?
#
# The paper's most striking cell is Mahalanobis on Internet Photos, which it mostly accepts though
# it rejects other photographs with ease. We suspect the resize. Every OOD image has to be shrunk to
# the task's size, and the usual bilinear rule reads only the four old pixels nearest to each new
# one. Fine detail then turns into false, grainy detail: **aliasing**. *Antialiasing* averages over
# the whole area first. A detector that reacts to what an image shows should not care which we use.

# %% tags=["hide-input"]
import skimage.data

photos = [skimage.data.astronaut(), skimage.data.cat(), skimage.data.coffee()]
crops = torch.stack([torch.tensor(photo[:288, 100:388]) for photo in photos])
large = crops.permute(0, 3, 1, 2) / 255
shrunk = {
    "Antialiased": torch.nn.functional.interpolate(large, 32, mode="bilinear", antialias=True),
    "Not antialiased": torch.nn.functional.interpolate(large, 32, mode="bilinear"),
}
plots.show(plots.gallery(shrunk), "The same photographs, shrunk to 32 pixels in two ways.")

# %% [markdown]
# `beyond.resizing_table` shrinks a set of large images both ways, and shows them to every detector.
# Its source is folded under the call, and can be pasted into a cell and changed like the first.

# %%
resizing = beyond.resizing_table(
    systems, inputs_of(lab.large_sets), size=settings.size, resamples=settings.resamples
)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.resizing_table)

# %% [markdown]
# First comes this run, and then our records, which shrink Flickr photographs from 224 pixels for
# CIFAR-10. The change is measured on the same images, and its small figures are a 95% interval.
# Expect little change in the demo, where nothing that is shrunk looks like a digit either way.

# %% tags=["hide-input"]
if resizing.empty:
    plots.say(f"This run has no large images from {settings.resize_set} to shrink.")
both_ways = ["antialiased_fpr", "aliased_fpr", "fpr_change"]
plots.table(lab.labelled(resizing), both_ways, by="detector")

# %% tags=["hide-input"]
plots.table(experiments.against_paper("resizing"), both_ways, by="detector")

# %% [markdown]
# **For two detectors, it is largely the resize.** Mahalanobis and the autoencoder accept most of
# the photographs when they are antialiased, and far fewer when they are not. What they catch is the
# grain, and not the subject. The others move much less, and not all one way: Outlier Exposure
# accepts *more* of the grainy ones.
#
# So a gap like the paper's, between one set of photographs and another, can come from the resize
# alone. [What the detector really saw](resize_artefact.ipynb) follows that up.
#
# ## Do newer detectors fare better?
#
# Many detectors have come since the paper. The library has seven that are often used as baselines,
# and the [Detector reference](../book/detectors.md) gives the formula of each. None needs outliers
# or further training. Here they are on the published DenseNet, with the same images as the paper's
# two and some older baselines. To run them on this page, name them in the parameter `methods`.

# %% tags=["hide-input"]
studies = [experiments.against_paper("detection", study=name) for name in ("densenet", "recent")]
recorded = pd.concat(studies).query("source != 'Paper' and task == 'cifar10'")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded, "fpr", rows="detector"),
    "Every detector on the published DenseNet-100. Only ODIN and Mahalanobis are tuned.",
)

# %% [markdown]
# **None of them escapes the resize.** On aliased photographs only ViM matches Mahalanobis. On
# antialiased ones, most of them beat Mahalanobis, and land about where ODIN does. fDBD is the best
# there, and it still accepts a third or more. Noise divides them: ViM and fDBD reject all of it,
# while those that lean on the logits accept most. ReAct does worse than the plain energy, on every
# set but noise. Its usual ceiling may be too low for this network; we did not tune it.
#
# ## Break it
#
# Mahalanobis assumes that OOD features lie *far* from every class. But a feature reports a
# pattern that the network has learnt, and an OOD image may simply contain few of them. Its
# feature vector is then *short*: it sits in the middle of all the classes, and can be nearer to
# each than their own members are. Scaling the features to length 1 takes that away.

# %%
id_length = models.features(classifier, id_inputs, device=settings.device).norm(dim=1).mean()
ood_length = models.features(classifier, ood, device=settings.device).norm(dim=1).mean()


def last_layer_auroc(*, unit_norm):
    """The AUROC of the Mahalanobis score that we built, on the first OOD set."""
    detector = detectors.Mahalanobis(
        classifier, layers="last", epsilon=0, unit_norm=unit_norm, device=settings.device
    )
    detector.fit(train.inputs, train.labels)
    return metrics.auroc(detector.score(id_inputs), detector.score(ood))


plain_auroc = last_layer_auroc(unit_norm=False)
scaled_auroc = last_layer_auroc(unit_norm=True)

# %% tags=["hide-input"]
plots.say(f"Mean feature length: {id_length:.1f} for ID data, {ood_length:.1f} for {ood_name}.")
plots.say(
    f"AUROC: {plain_auroc:.1%} with the features as they are, and {scaled_auroc:.1%} at length 1."
)

# %% [markdown]
# How much this hurts depends on the network. These are the recorded runs, where 50 is guessing.

# %% tags=["hide-input"]
recorded = experiments.against_paper("detection")
variants = recorded[recorded["detector"].str.startswith("mahalanobis")]
plots.table(variants, "auroc", by="detector", across="ood_set")

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Show the six detectors a plain grey image. Which will accept it? Think
# about what is easy to rebuild.

# %% tags=["hide-cell", "solution"]
grey = torch.full((1, *ood.shape[1:]), 0.5)
for method, (detector, _) in systems.items():
    verdict = "accepts" if detector.accepts(grey) else "rejects"
    plots.say(f"{method} {verdict} it.")
plots.say(
    "An autoencoder trained on photographs rebuilds grey with ease, however unusual it is. One "
    "trained on digits has learnt to draw only black and white."
)

# %% [markdown]
# **2. Change the code.** Add the *relative* Mahalanobis distance: the distance to the nearest
# class, minus the distance to one Gaussian fitted to all the classes together. Subclass
# `detectors.Detector`, write `learn` and `measure`, and put it in the table. The same class can
# be given as `methods` in the next three chapters. The library's is `relative-mahalanobis`.


# %% tags=["hide-cell", "solution"]
class RelativeMahalanobis(detectors.Detector):
    def learn(self, x, y):
        features = models.features(self.model, x, device=self.device).double()
        self.class_gaussians = fit_gaussians(features, y)
        self.one_gaussian = fit_gaussians(features, torch.zeros_like(y))  # all in one class

    def measure(self, logits, features):
        to_nearest_class = mahalanobis_distance(features, *self.class_gaussians)
        to_all_the_data = mahalanobis_distance(features, *self.one_gaussian)
        return to_nearest_class - to_all_the_data


compared = experiments.systems(lab, ["mahalanobis-last"])
compared["Relative Mahalanobis"] = experiments.pipeline(lab, RelativeMahalanobis)
comparison = song.detection_table(
    compared, id_test, ood_sets, resamples=settings.resamples, device=settings.device
)
plots.table(lab.labelled(comparison), "fpr", by="detector", across="ood_set")

# %% [markdown]
# **3. An open question.** With six detectors and six sets, some detector will win on some set by
# luck. If you could show a reader only one number for each detector, would it be the mean FPR,
# the worst, or something else? What would an author do to look good on it?
