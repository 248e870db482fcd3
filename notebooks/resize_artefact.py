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
# # What the detector really saw
#
# **A detector rejects nearly every photograph in an OOD set. Did it notice what they show, or how
# they were shrunk?**
#
# In this chapter you will build two ways to shrink an image, turn a dial from one to the other, and
# try a detector that has no network at all. It assumes ODIN and Mahalanobis from
# [Six detectors](six_detectors.ipynb), and the A-CNN from [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
network = None  # the classifier, as "fastnet", "densenet100-cifar10" or module:Class
second_network = None  # another, to repeat the measurement on
methods = None  # the detectors: names or module:Class, with options as in "knn k=10"
objective = None  # a loss of your own, as module:Class; it gets rows of its own
resize_set = None  # large OOD photographs, to shrink and to test on
outliers = None  # the A-CNNs train on the first of these, which should be large images too
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
seed = 0
device = None
epochs = None  # of the classifier

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "resize",
    profile=profile,
    task=task,
    network=network,
    second_network=second_network,
    methods=methods,
    objective=objective,
    resize_set=resize_set,
    outliers=outliers,
    validation_sets=validation_sets,
    seed=seed,
    device=device,
    epochs=epochs,
)
settings = lab.settings
plots.describe(lab)

# %%
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

from oodlib import data, detectors, experiments, metrics, models, training
from oodlib.experiments import beyond
from oodlib.results import rows

if not lab.large_sets:
    raise ValueError(f"This chapter needs a task on images, and the set {settings.resize_set}.")
[(ood_name, photographs)] = lab.large_sets.items()
large = photographs.inputs[: settings.resize_samples]
id_inputs = lab.task.test.draw(2 * settings.resize_samples).inputs

# %% tags=["hide-input"]
first = large[:6] / 255
pictures = {
    lab.task_name: id_inputs,
    f"OOD, at {settings.resize_from} px": first,
    "antialiased": F.interpolate(first, settings.size, mode="bilinear", antialias=True),
    "aliased": F.interpolate(first, settings.size, mode="bilinear"),
}
plots.show(
    plots.gallery(pictures, count=6),
    f"ID images (top), and OOD photographs before and after they are shrunk to {settings.size} "
    "pixels. The last two rows show the same things, but one of them is grainy.",
)

# %% [markdown]
# A digit is unlike a photograph however that is shrunk, so this chapter's demo has its own task:
# to tell which of four pictures a crop comes from. The crops are antialiased, and the OOD crops
# come from other pictures. We made that toy to show the effect, so it is an illustration. The
# evidence is in the recorded runs on CIFAR-10, further down.
#
# ## The idea
#
# A benchmark's OOD photographs are larger than the network's input, so someone has to shrink them.
# The usual bilinear rule makes each new pixel from the four old ones nearest to its centre, and
# ignores all the rest. Detail that is too fine for the small image does not vanish. It comes back
# as false detail, such as grain and jagged edges. That is **aliasing**.
#
# **Antialiasing** averages over all the old pixels that a new one covers. Pillow does that by
# default, and `cv2.resize` and `torch.nn.functional.interpolate` do not.
#
# If the ID images are smooth and the OOD images are aliased, the two differ in a way that has
# nothing to do with what they show. A detector can score well on that alone. Others have met this
# before. [Tack et al.](https://arxiv.org/abs/2007.08176) found the standard resized LSUN and
# ImageNet sets too easy to tell from CIFAR, and made them afresh.
# [Anirudh and Thiagarajan](https://arxiv.org/abs/2207.04125) built a benchmark that tests
# detectors against resizing artefacts.
#
# ## Build it
#
# ### Two resizes
#
# Both are one formula. Along one side, let $s$ be the number of old pixels to each new one. New
# pixel $i$ has its centre at $c_i = (i + \frac12) s - \frac12$, and gives old pixel $j$ the weight
#
# $$W_{ij} \propto \max\big(0, \; 1 - |j - c_i| \,/\, r\big).$$
#
# The small image is $W x W^\top$. The two resizes differ only in the *reach* $r$: it is 1 for the
# aliased one, and $s$ for the antialiased one.


# %%
def shrink(images, size, *, antialias):
    """W x Wᵀ, for square images."""
    side = images.shape[-1]
    scale = side / size
    reach = max(scale, 1) if antialias else 1

    centres = (torch.arange(size) + 0.5) * scale - 0.5
    distances = (torch.arange(side) - centres[:, None]).abs()  # new pixels x old pixels
    weights = (1 - distances / reach).clamp(min=0)
    weights = weights / weights.sum(dim=1, keepdim=True)
    return weights @ images.float() @ weights.T


aliased = shrink(large, settings.size, antialias=False)
antialiased = shrink(large, settings.size, antialias=True)

# %% [markdown]
# `data.load` offers both. We save a few photographs and have it shrink them. It rounds to whole
# grey levels as it goes, so we ask it to agree to about one level in 255.

# %%
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder) / "photographs.npy"
    np.save(file, large[:8].numpy())
    for resize, by_hand in {"aliased": aliased, "antialiased": antialiased}.items():
        by_library = data.load(file, size=settings.size, resize=resize).inputs
        torch.testing.assert_close(by_hand[:8], by_library.float(), rtol=0, atol=1.01)

# %% [markdown]
# ### A dial between them
#
# With a *share of antialiasing* $a$, we take $1 - a$ of the aliased image and $a$ of the
# antialiased one. The photographs, their framing and their size stay the same all along the dial.
# So if a detector's answer changes, the resize is the cause.


# %%
def dial(share):
    """The OOD photographs at one share of antialiasing, in 8 bits like any other image."""
    return ((1 - share) * aliased + share * antialiased).round().byte()


# %% [markdown]
# ### Their spectra
#
# The Fourier transform splits an image into waves. Its *spectrum* says how much power there is at
# each frequency, from broad shading up to the finest stripes that the pixels can hold. We fade
# each image out towards its border first, as the transform would take the border for a sharp edge.


# %%
def spectrum(images):
    """The mean power in decibels, for each whole number of cycles across the image."""
    size = images.shape[-1]
    grey = images.float().mean(dim=1) / 255
    window = torch.hann_window(size)
    faded = (grey - grey.mean(dim=(1, 2), keepdim=True)) * window * window[:, None]
    power = torch.fft.fft2(faded).abs().square().mean(dim=0)

    cycles = torch.fft.fftfreq(size) * size
    ring = torch.hypot(cycles, cycles[:, None]).round()
    return {k: 10 * power[ring == k].mean().log10() for k in range(1, size // 2 + 1)}


spectra = {
    "ID": spectrum(id_inputs),
    "antialiased": spectrum(dial(1)),
    "aliased": spectrum(dial(0)),
}

# %% tags=["hide-input"]
points = []
for name, powers in spectra.items():
    for frequency, power in powers.items():
        points.append({"resize": name, "frequency": frequency} | rows.row("power", power, 1))
plots.show(
    plots.lines(rows.table(points), "power", x="frequency", by="resize"),
    "The two resizes agree on the broad shapes (left) and part on the fine detail (right). "
    "Ten decibels are a factor of ten.",
)

# %% [markdown]
# ### A score with no network
#
# If the grain is that plain, a few subtractions should find it. Let $\Delta x$ be the differences
# between neighbouring pixels, down and across, and $\Delta^2 x$ the differences of those. We call
#
# $$R(x) = \frac{\text{mean} \, |\Delta^2 x|}{\text{mean} \, |\Delta x|}$$
#
# the **roughness**. It is 0 for an even slope and 2 for a chessboard, at any contrast. It learns
# nothing, and knows no class.


# %%
def mean_difference(images, order):
    """The mean size of the first or second differences, down and across."""
    down = images.double().diff(n=order, dim=2).abs().mean(dim=(1, 2, 3))
    across = images.double().diff(n=order, dim=3).abs().mean(dim=(1, 2, 3))
    return down + across


def roughness(images):
    """R(x). A flat image, which has no differences at all, gets 0."""
    return mean_difference(images, 2) / mean_difference(images, 1).clamp(min=1e-12)


# %% [markdown]
# `beyond.roughness_table` measures it along the dial, with a threshold that keeps 95% of the ID
# validation images. Its AUROCs must be ours, but for a pixel here and there that rounds the other
# way.

# %%
shares = [0, 0.25, 0.5, 0.75, 1]
auroc_by_hand = [metrics.auroc(roughness(id_inputs), roughness(dial(share))) for share in shares]

by_roughness = beyond.roughness_table(
    lab.task.validation.inputs,
    id_inputs,
    {ood_name: large},
    shares=shares,
    resamples=settings.resamples,
)
auroc_by_library = by_roughness.query("metric == 'auroc'")["value"].tolist()
torch.testing.assert_close(auroc_by_hand, auroc_by_library, rtol=0, atol=0.01)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.roughness_table)

# %% tags=["hide-input"]
fprs = by_roughness.query("metric == 'fpr'")["value"].tolist()
plots.say(
    f"On the aliased photographs, roughness has an AUROC of {auroc_by_hand[0]:.1%} and an FPR of "
    f"{fprs[0]:.1%}. On the antialiased ones it has {auroc_by_hand[-1]:.1%} and {fprs[-1]:.1%}."
)

# %% [markdown]
# ## Run it
#
# ### Turn the dial
#
# Each detector is fitted and calibrated once, and then sees the same photographs at five shares of
# antialiasing. One that looks only at what they show would draw a level line. The parameter
# `methods` can name any others.

# %%
systems = experiments.systems(lab, ["odin", "mahalanobis", "autoencoder"])

by_detector = beyond.aliasing_table(
    systems, id_inputs, {ood_name: large}, shares=shares, resamples=settings.resamples
)

# %% [markdown]
# This is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(beyond.aliasing_table)

# %% tags=["hide-input"]
results = lab.labelled(pd.concat([by_detector, by_roughness]))
plots.show(
    plots.lines(results, ["fpr", "auroc"], x="antialiasing", by="detector"),
    "From aliased (0) to antialiased (1). Where the FPR climbs, the detector was catching the "
    "resize. The bands are 95% intervals.",
)

# %% [markdown]
# In the demo, the autoencoder and the roughness lean hardest on the grain, and Mahalanobis less.
# ODIN hardly notices it. It reads only the logits, and a classifier that was trained on smooth
# crops has no reason to turn grain into doubt.
#
# ### Change the network
#
# The photographs and the dial stay the same. The autoencoder and the roughness never read the
# classifier, so we leave them out.

# %%
other_network = lab.replace(network=settings.second_network, epochs=settings.second_epochs)

on_other_network = beyond.aliasing_table(
    experiments.systems(other_network, ["odin", "mahalanobis"]),
    other_network.task.test.draw(2 * settings.resize_samples).inputs,
    {ood_name: large},
    shares=shares,
    resamples=settings.resamples,
)

# %% tags=["hide-input"]
results = other_network.labelled(on_other_network)
plots.show(
    plots.lines(results, ["fpr", "auroc"], x="antialiasing", by="detector"),
    f"The same, with the network {settings.second_network}.",
)

# %% [markdown]
# The demo's second network is an MLP, and its lines are almost level. Its first layer sums over the
# whole image, which may average the grain away, where a convolution compares neighbouring pixels.
# A level line is no praise, though: look at how high it lies.
#
# ### Does an A-CNN learn the resize?
#
# So far no detector was taught to look for grain. An A-CNN may be, if its outliers are aliased and
# its ID data is not: grain is then an easy way to tell the dustbin from the classes.
#
# We train two A-CNNs on the same outliers, one for each resize. A network that rejects more of
# everything would look better for that alone, so each gets the threshold that keeps 95% of the ID
# validation images. Then both see our photographs, which neither was trained on.

# %%
a_cnns = {}
outlier_sets = {}
for resize in ("aliased", "antialiased"):
    candidates = lab.replace(resize=resize).candidates
    outlier_sets[resize] = next(iter(candidates.values())).train

    a_cnn = lab.retrain(training.Dustbin(outlier_sets[resize], **lab.mix))
    dustbin = detectors.Dustbin(a_cnn, device=settings.device)
    dustbin.calibrate(lab.task.validation.inputs)
    a_cnns[resize] = detectors.System(dustbin, a_cnn)

by_a_cnn = beyond.aliasing_table(
    a_cnns, id_inputs, {ood_name: large}, shares=shares, resamples=settings.resamples
)

# %% tags=["hide-input"]
if torch.equal(outlier_sets["aliased"].inputs, outlier_sets["antialiased"].inputs):
    plots.say(
        "These outliers have the task's size already, so both A-CNNs saw the same images and this "
        "run tests nothing. Give the parameter outliers a set of larger ones."
    )
results = lab.labelled(by_a_cnn.rename(columns={"detector": "outlier_resize"}))
plots.show(
    plots.lines(results, ["fpr", "auroc"], x="antialiasing", by="outlier_resize"),
    "Each line is an A-CNN, named by the resize of the outliers that it was trained on. One that "
    "has learnt the resize leads on the left, and loses its lead on the right.",
)
plots.table(results, "tpr", by="outlier_resize")

# %% [markdown]
# Read the gap between the two lines. On the left, it is what a benchmark with aliased test sets
# would credit to the better outliers. On the right, it is what remains of that on smooth images.
#
# ## Against the paper
#
# In Table 2 of [Song et al.](https://arxiv.org/abs/2007.04391), Mahalanobis on a DenseNet-100
# rejects most of VOC12 and ImageNet, and yet accepts most of Internet Photos. All three are
# ordinary photographs.

# %% tags=["hide-input"]
table_2 = experiments.against_paper("architecture").query("source == 'Paper'")
plots.show(plots.matrix(table_2, "fpr", rows="detector"), "Table 2 of the paper.")

# %% [markdown]
# The `thorough` profile repeats that table on published DenseNet-100s, with every set of
# photographs under both resizes. There the aliased resize also squashes the whole photograph, as
# `cv2.resize` does, where the antialiased one keeps its central square.


# %% tags=["hide-input"]
def recorded_runs(experiment, study, subject):
    """An experiment's records. It says where they come from, or that they are still to be made."""
    recorded = experiments.against_paper(experiment, study=study)
    if not recorded.empty:
        recorded = recorded.query("source != 'Paper' and metric != 'missing'")
        if study == "song":  # its records come with the DenseNet's, which have their own figure
            recorded = recorded[~recorded["source"].str.contains("DenseNet")]
    if recorded.empty:
        plots.say(f"{subject} has not been recorded yet.")
    plots.describe_records(recorded)
    return recorded


recorded = recorded_runs("detection", "densenet", "Detection on the published DenseNets")
if not recorded.empty:
    plots.show(
        plots.matrix(recorded.query("family == 'six'"), "fpr", rows="detector"),
        "The published DenseNets, on the same photographs under each resize. Noise is never "
        "resized, so it appears once.",
    )

# %% [markdown]
# The dial keeps the framing fixed, and so leaves only the aliasing. Its records shrink Flickr
# photographs for CIFAR-10: on the published DenseNet, on our own network, and for two A-CNNs that
# are trained on outdoor scenes.

# %% tags=["hide-input"]
recorded = recorded_runs("aliasing", "densenet", "The dial on the published DenseNet")
if not recorded.empty:
    plots.show(
        plots.lines(recorded, ["fpr", "auroc"], x="antialiasing", by="detector"),
        "The dial on the published DenseNet-100.",
    )

# %% tags=["hide-input"]
recorded = pd.concat(
    [
        recorded_runs("aliasing", "song", "The dial on our own network"),
        recorded_runs("roughness", "song", "The roughness score on CIFAR-10"),
    ]
)
if not recorded.empty:
    plots.show(
        plots.lines(recorded, ["fpr", "auroc"], x="antialiasing", by="detector"),
        "The dial on our own network, and with no network.",
    )

# %% tags=["hide-input"]
recorded = recorded_runs("learnt-resize", "resize", "The test of the two A-CNNs")
if not recorded.empty:
    plots.show(
        plots.lines(recorded, ["fpr", "auroc"], x="antialiasing", by="outlier_resize"),
        "Two A-CNNs at 95% TPR, named by the resize of the outliers that they were trained on.",
    )

# %% [markdown]
# The `laptop` records have the two ends of the dial, for every detector on a small network. The
# change is measured on the same images, and its small figures are a 95% interval.

# %% tags=["hide-input"]
recorded = recorded_runs("resizing", "song", "The comparison of the dial's two ends")
plots.table(recorded, ["antialiased_fpr", "aliased_fpr", "fpr_change"], by="detector")

# %% [markdown]
# ## What is measured, and what is inferred
#
# **Measured.** On the published DenseNet, Mahalanobis rejects nearly all the photographs when they
# are aliased, and accepts most when they are antialiased. Its FPR climbs at every step of the dial,
# and ODIN's climbs less steeply. Nothing but the resize differs, so the resize is the cause. On the
# small network of the `laptop` records it does not help every detector: Outlier Exposure accepts
# *more* of the aliased ones.
#
# **Inferred.** The code of Song's group shrinks images without antialiasing. Their Internet Photos
# came from a service that delivers them already scaled, and so may lack the grain that their other
# sets would have. Then the paper's *good* numbers would be the artefact, and its one bad number the
# fair one. We do not have their Internet Photos, so we cannot check that. Our photographs show that
# the resize can open such a gap, and not that it opened theirs.
#
# **Also inferred.** In Fig. 4 of [Abbasi et al.](https://arxiv.org/abs/1910.08650), A-CNNs that are
# trained on one of the resized sets reject the other resized sets, but not C100\*, which has
# CIFAR-10's own resize. A learnt resize may explain that. Our test uses other sets, so it can show
# only whether an A-CNN is able to learn one.
#
# ## Break it
#
# If a detector reacts to grain, it should also reject *ID* images that have some. The grain of a
# photograph is its aliased version less its antialiased one. We add that to ID test images, which
# leaves their subject as it was.

# %%
some = lab.task.test.draw(len(large))
grain = (aliased - antialiased)[: len(some)]
versions = {
    "As they are": some.inputs,
    "With grain": (some.inputs + grain).round().clamp(0, 255).byte(),
}

measured = []
for version, x in versions.items():
    for method, (detector, classifier) in systems.items():
        predictions = models.logits(classifier, x, device=settings.device).argmax(dim=1)
        outcome = [
            rows.share("tpr", detector.accepts(x)),
            rows.share("accuracy", predictions == some.labels),
        ]
        measured += rows.about(outcome, detector=method, version=version)

# %% tags=["hide-input"]
plots.show(plots.gallery(versions, count=6), "ID images, without and with borrowed grain.")
plots.table(lab.labelled(rows.table(measured)), ["accuracy", "tpr"], by="detector", split="version")

# %% [markdown]
# Compare the two columns. Where the accuracy holds and the share accepted falls, the detector is
# turning away inputs that the classifier gets right. In use, a new camera or a new image library
# could do the same.
#
# ## Check your own benchmark
#
# 1. **Shrink everything in one way.** Start from the original files, and send ID images, outliers
#    and test sets through the same code. Do the same for cropping and compression.
# 2. **Say which way.** Give the library, the filter and whether it antialiases. "Resized to 32
#    pixels" is not enough.
# 3. **Run a score with no network.** If roughness does as well as your detector, that set cannot
#    show that the detector sees meaning.
# 4. **Report both resizes.** Load each set with `resize="aliased"` and with `"antialiased"`. If the
#    FPR moves, trust the one that is nearer to how your ID images were made.
# 5. **Include a set that was made like your ID data**, as CIFAR-100 was made like CIFAR-10.
# 6. **Look at the outliers that you train or tune on too.** A network can learn their resize.
#
# ## Exercises
#
# **1. Predict, then run.** Blur the aliased photographs slightly, *after* they have been shrunk.
# That takes them further from their originals. Will the detectors accept more of them, or fewer?

# %% tags=["hide-cell", "solution"]
padded = F.pad(aliased, (1, 1, 1, 1), mode="replicate")
blurred = F.avg_pool2d(padded, 3, stride=1).round().byte()
for method, (detector, _) in systems.items():
    before = detector.accepts(dial(0)).float().mean()
    after = detector.accepts(blurred).float().mean()
    plots.say(f"{method} accepts {before:.1%} before the blur, and {after:.1%} after it.")
plots.say(
    "A blur wipes out the grain, so a detector that relied on the grain accepts more. It can also "
    "overshoot: an image that is smoother than any ID image is unusual in its own way."
)

# %% [markdown]
# **2. Change the code.** Which layer sees the grain? Make a `detectors.Mahalanobis` for each of the
# layers that the full detector reads, and send them all along the dial.

# %% tags=["hide-cell", "solution"]
full, classifier = experiments.pipeline(lab, "mahalanobis")
train = lab.task.train.draw(settings.fit_samples, seed=settings.seed)

one_layer_each = {}
for layer in full.layers:
    detector = detectors.Mahalanobis(classifier, layers=[layer], epsilon=0, device=settings.device)
    detector.fit(train.inputs, train.labels).calibrate(lab.task.validation.inputs)
    one_layer_each[layer] = detectors.System(detector, classifier)

by_layer = beyond.aliasing_table(
    one_layer_each, id_inputs, {ood_name: large}, shares=shares, resamples=settings.resamples
)
plots.show(
    plots.lines(by_layer, "fpr", x="antialiasing", by="detector"),
    "Mahalanobis on one layer at a time. The legend lists them from the input onwards.",
)

# %% [markdown]
# **3. An open question.** A grainy image really is outside the training distribution, so a detector
# that rejects it is not wrong. When would you want that, and when not? Design a benchmark that
# scores "a new subject" and "a new camera" apart.
