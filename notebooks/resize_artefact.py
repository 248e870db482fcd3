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
# **A detector rejects nearly every photograph in a test set. Did it notice what they show, or only
# how they were shrunk?**
#
# In this chapter you will write two ways to shrink an image, and watch detectors change their
# answers as you blend one into the other. You will also build a detector that has no network at
# all. It assumes that you know ODIN and Mahalanobis from [Six detectors](six_detectors.ipynb), and
# the A-CNN from [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "resize"  # whose values in the profile; thorough also has song and densenet
task = None  # a name or a path; here and below, None means the profile's value
network = None  # the classifier, as "fastnet", "densenet100-cifar10" or module:Class
second_network = None  # another, to repeat the measurement on
methods = None  # the detectors: names or module:Class, each with any options
objective = None  # a loss of your own, as module:Class; it gets rows of its own
resize_set = None  # large OOD photographs, to shrink and to test on
outliers = None  # the A-CNNs train on the first of these, which should be large images too
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
seed = 0
device = None
epochs = None  # of the classifier

resize_from = None  # the side of the large photographs
resize_samples = None  # how many of them to use
second_epochs = None  # of the second network
resize = None  # how images are shrunk: "antialiased" or "aliased"
test_resizes = None  # measure under each of these resizes of the OOD sets
size = None  # the side of an image, in pixels
test_samples = None  # the most images from each OOD set
resamples = None  # of the bootstrap
recipe = None  # how the classifier is trained
retrain = None  # train even the networks that come with oodlib
from_scratch = None  # train each further network anew, and do not fine-tune it
tuning_recipe = None  # how a classifier is fine-tuned
tuning_steps = None  # the length of fine-tuning
tuning_rate = None  # its learning rate
outlier_samples = None  # the most outliers to train on, from each set
outlier_weight = None  # of the outliers' loss
equal_candidates = None  # cut the outlier sets to one size
validate_on_test = None  # take the validation split from the test split
paper_sound = None  # for a task on sounds, the spectrograms of Abbasi et al.
outlier_ratio = None  # outliers for each ID image in a batch
fit_samples = None  # the most ID images that a detector is fitted on
tuning_samples = None  # the most images of each kind that a detector is tuned on
objectosphere = None  # give Agnostophobia the Objectosphere loss
svdd_width = None  # the filters in the first block of Deep SVDD
paper_detectors = None  # train the autoencoder and Deep SVDD for as long as their authors do

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots

plots.describe(lab)

# %% tags=["setup"]
import pandas as pd
import torch
import torch.nn.functional as F

from oodlib import detectors, metrics, models, training
from oodlib.experiments import beyond
from oodlib.results import rows

count = settings.resize_samples
large_sets = {name: samples.inputs[:count] for name, samples in lab.large_sets.items()}
id_inputs = lab.task.test.draw(2 * count).inputs

# %% tags=["hide-input"]
if not large_sets:
    raise ValueError(f"This chapter needs a task on images, and the set {settings.resize_set}.")
[large] = large_sets.values()
first = large[:6] / 255
pictures = {
    f"ID, at {settings.size} px": id_inputs,
    f"OOD, at {settings.resize_from} px": first,
    "OOD, antialiased": F.interpolate(first, settings.size, mode="bilinear", antialias=True),
    "OOD, aliased": F.interpolate(first, settings.size, mode="bilinear"),
}
plots.show(
    plots.gallery(pictures, count=6),
    "The classifier's own images (top), and other photographs before and after they are shrunk to "
    "the same size. The last two rows show the same things, but the last one is grainy.",
)

# %% [markdown]
# ## The idea
#
# A [detector](../book/glossary.md#detector) should accept the
# [in-distribution](../book/glossary.md#id) (ID) images that its classifier was built for, and
# reject [out-of-distribution](../book/glossary.md#ood) (OOD) ones. A benchmark's OOD photographs
# are usually larger than the network's input, so someone has to shrink them.
#
# The usual *bilinear* rule makes each new pixel from the four old ones nearest to its centre, and
# ignores all the rest. Detail that is too fine for the small image then comes back as false detail,
# such as grain and jagged edges. That is [aliasing](../book/glossary.md#aliasing).
#
# [Antialiasing](../book/glossary.md#antialiasing) prevents it, by averaging over all the old pixels
# that a new one covers. Pillow does that by default, but `cv2.resize` and
# `torch.nn.functional.interpolate` do not.

# %% [markdown]
# ### A shortcut for the detector
#
# If the ID images are smooth and the OOD images are aliased, the two differ in a way that has
# nothing to do with what they show. A detector can score well on that difference alone.
#
# Others have met this problem. [Tack et al.](https://arxiv.org/abs/2007.08176) found the standard
# resized LSUN and ImageNet sets too easy to tell from CIFAR, and made them afresh.
# [Anirudh and Thiagarajan](https://arxiv.org/abs/2207.04125) built a benchmark that tests detectors
# against the traces of resizing.

# %% [markdown]
# ### This chapter's task
#
# A photograph looks nothing like a digit, however it is shrunk. So in the demo
# [profile](../book/glossary.md#profile), this chapter has a [task](../book/glossary.md#task) of its
# own: to tell which of four pictures a small crop comes from. The ID crops are antialiased, and the
# OOD crops come from other pictures.
#
# We made this toy in order to show the effect, so it is only an illustration. The evidence is in
# the recorded runs on CIFAR-10, further down.

# %% [markdown]
# ## Build it
#
# ### Two resizes
#
# One formula gives both resizes. Along one side of the image, let there be $s$ old pixels to each
# new one. New pixel $i$ has its centre at $c_i = (i + \frac12) s - \frac12$. It is a weighted mean
# of the old pixels $j$, with weights that fall to zero at a distance $r$ from that centre:
#
# $$W_{ij} \propto \max\big(0, \; 1 - |j - c_i| \,/\, r\big).$$
#
# Doing that down and across turns the image $x$ into $W x W^\top$. The two resizes differ only in
# the *reach* $r$, which is 1 for the aliased one and $s$ for the antialiased one.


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


by_hand = shrink(large, settings.size, antialias=True)
by_torch = F.interpolate(large.float(), settings.size, mode="bilinear", antialias=True)

# %% tags=["hide-input"]
plots.say(f"Ours is within {(by_hand - by_torch).abs().max():.1g} grey levels of torch's resize.")


# %% [markdown]
# ### A dial between them
#
# We can blend the two results, taking a share $a$ of the antialiased image and $1 - a$ of the
# aliased one. Think of this *share of antialiasing* as a dial that turns from 0 to 1. The
# photographs, their framing and their size stay the same all along it. So if a detector's answer
# changes as we turn the dial, the resize is the cause.
#
# Every table on this page turns the dial below. Its two resizes are torch's, as in a real data
# loader, so editing `shrink` leaves the tables as they are. To test a resize of your own, call it
# in `dial`.


# %% tags=["setup"]
def dial(images, shape, share):
    """The images, shrunk to a `shape` at one share of antialiasing, and stored in 8 bits."""
    aliased = F.interpolate(images.float(), shape, mode="bilinear")
    antialiased = F.interpolate(images.float(), shape, mode="bilinear", antialias=True)
    return ((1 - share) * aliased + share * antialiased).round().byte()


dial_options = {"dial": dial, "shares": [0, 0.25, 0.5, 0.75, 1], "resamples": settings.resamples}

# %%
shape = id_inputs.shape[2:]
aliased, halfway, antialiased = [dial(large, shape, share) for share in (0, 0.5, 1)]
plots.compare("dial", halfway, beyond.grain.dial(large, shape, 0.5))

# %% [markdown]
# ### Measure the grain
#
# Any image can be written as a sum of waves, from broad shading up to the finest stripes that its
# pixels can hold. The *Fourier transform* finds those waves, and the image's *spectrum* says how
# strong they are at each frequency. Grain shows up as extra power at the high frequencies.
#
# The transform would take the image's border for a sharp edge, so we first fade the image out
# towards its border.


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
    return {k: 10 * power[ring == k].mean().log10().item() for k in range(1, size // 2 + 1)}


versions = {"ID": id_inputs, "OOD, antialiased": antialiased, "OOD, aliased": aliased}
spectra = pd.DataFrame({name: spectrum(images) for name, images in versions.items()})

# %% [markdown]
# seaborn draws a line for each column of that table. Change these lines as you like.

# %%
import seaborn as sns

grid = sns.relplot(spectra, kind="line", palette="colorblind", height=3.5, aspect=1.4)
grid.set_axis_labels("Cycles across the image", "Power (dB)")
plots.show(
    grid.figure,
    "The two resizes agree on the broad shapes (left), but differ on the fine detail (right). "
    "Ten decibels (dB) are a factor of ten in power.",
)

# %% [markdown]
# ### A score with no network
#
# If the grain is that plain, a few subtractions should find it. Let $\Delta x$ be the differences
# between neighbouring pixels, down and across, and let $\Delta^2 x$ be the differences between
# neighbouring differences. We call this ratio the **roughness**:
#
# $$R(x) = \frac{\text{mean} \, |\Delta^2 x|}{\text{mean} \, |\Delta x|}.$$
#
# It is 0 for an even slope and 2 for a chessboard, at any contrast. We can use it as a detector's
# [score](../book/glossary.md#score), though it learns nothing and knows no class.


# %% tags=["setup"]
def mean_difference(images, order):
    """The mean size of the first or second differences, down and across."""
    down = images.double().diff(n=order, dim=2).abs().mean(dim=(1, 2, 3))
    across = images.double().diff(n=order, dim=3).abs().mean(dim=(1, 2, 3))
    return down + across


def roughness(images):
    """R(x). A flat image, which has no differences at all, gets 0."""
    return mean_difference(images, 2) / mean_difference(images, 1).clamp(min=1e-12)


# %% [markdown]
# ### How well does roughness detect?
#
# We judge it in two ways. The [AUROC](../book/glossary.md#auroc) is the chance that an OOD image
# outscores an ID one, so 50% is guessing. The [false positive rate](../book/glossary.md#fpr) (FPR)
# is the share of OOD images that are accepted, at a [threshold](../book/glossary.md#threshold) that
# accepts 95% of ID images.
#
# `beyond.roughness_table` measures both along the dial, with our score.

# %%
plots.compare("roughness", roughness(id_inputs), beyond.grain.roughness(id_inputs))

# %% tags=["table:roughness"]
table = beyond.roughness_table(
    lab.task.validation.inputs, id_inputs, large_sets, score=roughness, **dial_options
)
by_roughness = lab.save("roughness", table)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.roughness_table)

# %% tags=["hide-input"]
fprs = by_roughness.query("metric == 'fpr'")["value"].tolist()
aurocs = by_roughness.query("metric == 'auroc'")["value"].tolist()
plots.say(
    f"On the aliased photographs, roughness has an AUROC of {aurocs[0]:.1%} and an FPR of "
    f"{fprs[0]:.1%}. On the antialiased ones, its AUROC is {aurocs[-1]:.1%} and its FPR is "
    f"{fprs[-1]:.1%}."
)

# %% [markdown]
# Roughness may beat guessing even on the antialiased photographs, since some subjects have more
# fine detail than others. Only the *difference* between the two ends is due to the resize.

# %% [markdown]
# ## Run it
#
# ### Turn the dial
#
# Now we try the paper's six detectors, or any that you name in the parameter `methods`. Each is
# fitted and calibrated once, and then sees the same photographs at five shares of antialiasing. A
# detector that looked only at what they show would give the same FPR at all five.

# %% tags=["table:aliasing"]
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
systems = experiments.systems(lab, six)

table = beyond.aliasing_table(systems, id_inputs, large_sets, **dial_options)
by_detector = lab.save("aliasing", table)

# %% [markdown] tags=["no-slide"]
# Here is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(beyond.aliasing_table)

# %% tags=["hide-input"]
results = pd.concat([by_detector, by_roughness])
plots.show(
    plots.lines(results, ["fpr", "auroc"], x="antialiasing", by="detector"),
    "The dial turns from aliased (0) to antialiased (1). Where the FPR climbs, the detector had "
    "been catching the resize. The bands are 95% intervals.",
)

# %% [markdown]
# In the demo, the autoencoder and the roughness depend most on the grain, and Mahalanobis and
# Deep SVDD less. ODIN hardly notices it. ODIN reads only the classifier's
# [confidence](../book/glossary.md#confidence), and a classifier that was trained on smooth crops
# has no reason to turn grain into doubt.

# %% [markdown]
# ### Change the network
#
# Next we keep the photographs and the dial, and change the classifier's architecture. We try
# ODIN and Mahalanobis, which read the classifier and need no further training.

# %% tags=["table:second-aliasing"]
other_network = lab.replace(network=settings.second_network, epochs=settings.second_epochs)

on_other_network = beyond.aliasing_table(
    experiments.systems(other_network, ["odin", "mahalanobis"]),
    other_network.task.test.draw(2 * count).inputs,
    large_sets,
    **dial_options,
)
results = other_network.save("second-aliasing", on_other_network)

# %% tags=["hide-input"]
plots.show(
    plots.lines(results, ["fpr", "auroc"], x="antialiasing", by="detector"),
    "The same dial, with the second network.",
)

# %% [markdown]
# The demo's second network is a multilayer perceptron (MLP), which has no convolutions, and its
# lines are almost level. Its first layer sums over the whole image, which may average the grain
# away, whereas a convolution compares neighbouring pixels. A level line does not make a good
# detector, though: look at how high the FPRs are.

# %% [markdown]
# ### Can a network learn the resize?
#
# So far, no detector was taught to look for grain. But an [A-CNN](../book/glossary.md#a-cnn) is
# trained to put example OOD images, its [outliers](../book/glossary.md#outliers), in an extra
# class. If those are aliased and its ID images are not, grain is an easy way to recognise that
# class.
#
# We train two A-CNNs on the same outliers, one with each resize. A network that rejects more of
# everything would look better for that reason alone, so we calibrate both to accept 95% of ID
# images. Then both see our photographs, which neither was trained on.

# %% tags=["table:learnt-resize"]
outlier_sets = {}
tables = []
for name in ("aliased", "antialiased"):
    candidates = lab.replace(resize=name).candidates
    outlier_sets[name] = next(iter(candidates.values())).train

    a_cnn = lab.retrain(training.Dustbin(outlier_sets[name], **lab.mix))
    dustbin = detectors.Dustbin(a_cnn, device=settings.device)
    dustbin.calibrate(lab.task.validation.inputs, rule="papers")
    system = detectors.System(dustbin, a_cnn)

    table = beyond.aliasing_table({"a-cnn": system}, id_inputs, large_sets, **dial_options)
    tables.append(table.assign(outlier_resize=name))
results = lab.save("learnt-resize", tables)

# %% tags=["hide-input"]
if torch.equal(outlier_sets["aliased"].inputs, outlier_sets["antialiased"].inputs):
    plots.say(
        "These outliers have the task's size already, so both A-CNNs saw the same images and this "
        "run tests nothing. Give the parameter outliers a set of larger ones."
    )
plots.show(
    plots.lines(results, ["fpr", "auroc"], x="antialiasing", by="outlier_resize"),
    "Each line is an A-CNN, named by the resize of the outliers that it was trained on. One that "
    "has learnt the grain leads at a share of 0, and loses that lead as the share rises to 1.",
)

# %% [markdown]
# Read the gap between the two lines. At a share of 0, it is the advantage that a benchmark with
# aliased test sets would report. At 1, it is what remains of that advantage on smooth images. In
# the demo the bands are wide and mostly overlap, so take the effect only as a hint.
#
# The comparison is fair if both networks accept about the same share of ID test images:

# %% tags=["hide-input"]
plots.table(results, "tpr", by="outlier_resize")

# %% [markdown]
# ## Against the paper
#
# In Table 2 of [Song et al.](https://arxiv.org/abs/2007.04391), Mahalanobis on a DenseNet-100
# rejects most of the sets VOC12 and ImageNet, and yet accepts most of the set Internet Photos. All
# three are ordinary photographs. Could the resize explain that?

# %% tags=["hide-input"]
table_2 = experiments.against_paper("architecture").query("source == 'Paper'")
plots.show(plots.matrix(table_2, "fpr", rows="detector"), "Table 2 of the paper.")

# %% [markdown]
# ### The paper's table, under both resizes
#
# The results below are [records](../book/glossary.md#record) of longer runs. Those of the
# `thorough` profile repeat that table on published DenseNet-100s, with every set of photographs
# under both resizes. Here the two differ in framing too: the aliased resize squashes the whole
# photograph, as `cv2.resize` does, while the antialiased one keeps its central square. On
# CIFAR-100, Mahalanobis fails under both, because
# [its tuning turned it upside down](six_detectors.ipynb).


# %% tags=["hide-input"]
def recorded_runs(names, study, subject):
    """Some experiments' records. It says where they come from, or that they are yet to be made."""
    recorded = pd.concat(experiments.against_paper(name, study=study) for name in names)
    if not recorded.empty:
        recorded = recorded.query(f"study == '{study}' and metric != 'missing'")
    if recorded.empty:
        plots.say(f"{subject} has not been recorded yet.")
    plots.describe_records(recorded)
    return recorded


recorded = recorded_runs(["detection"], "densenet", "Detection on the published DenseNets")
if not recorded.empty:
    plots.show(
        plots.matrix(recorded.query("family == 'six'"), "fpr", rows="detector"),
        "The published DenseNets, on the same photographs under each resize. Noise is never "
        "resized, so it appears once.",
    )

# %% [markdown]
# Is that peculiar to a DenseNet? Here are the Flickr photographs on a network of our own, which is
# about 93% accurate. The autoencoder and Deep SVDD do not use that network at all.

# %% tags=["hide-input"]
recorded = experiments.against_paper("detection")
recorded = recorded.query("profile == 'thorough' and ood_set == 'flickr-photos'")
plots.describe_records(recorded)
plots.table(recorded.query("family == 'six'").assign(family=""), "fpr", by="detector")

# %% [markdown]
# ### The dial on CIFAR-10
#
# The dial keeps the framing fixed, so that only the aliasing changes. The `thorough` profile turns
# it with CIFAR-10 as the ID data, and photographs from Flickr as the OOD set. It does so for the
# published DenseNet, for our own network, and for two A-CNNs whose outliers are outdoor scenes.

# %% tags=["hide-input"]
recorded = recorded_runs(["aliasing"], "densenet", "The dial on the published DenseNet")
if not recorded.empty:
    plots.show(
        plots.lines(recorded, ["fpr", "auroc"], x="antialiasing", by="detector"),
        "The dial on the published DenseNet-100.",
    )

# %% tags=["hide-input"]
recorded = recorded_runs(["aliasing", "roughness"], "song", "The dial on our own network")
if not recorded.empty:
    plots.show(
        plots.lines(recorded, ["fpr", "auroc"], x="antialiasing", by="detector"),
        "The dial on our own network, and with no network.",
    )

# %% tags=["hide-input"]
recorded = recorded_runs(["learnt-resize"], "resize", "The test of the two A-CNNs")
if not recorded.empty:
    plots.show(
        plots.lines(recorded, ["fpr", "auroc"], x="antialiasing", by="outlier_resize"),
        "Two A-CNNs that each accept 95% of ID images, named by the resize of their outliers.",
    )

# %% [markdown]
# ### On a small network
#
# The `laptop` records compare the two ends of the dial for every detector, over three seeds. The
# change is the aliased FPR minus the antialiased one, on the same images. The small figures are 95%
# [bootstrap intervals](../book/glossary.md#bootstrap-interval).

# %% tags=["hide-input"]
recorded = recorded_runs(["resizing"], "song", "The comparison of the dial's two ends")
plots.table(recorded, ["antialiased_fpr", "aliased_fpr", "fpr_change"], by="detector")

# %% [markdown]
# ## What is measured, and what is inferred
#
# **We measured that the resize changes the result.** On the published DenseNet, Mahalanobis rejects
# nearly all the photographs when they are aliased, and accepts most of them when they are
# antialiased. Its FPR climbs at every step of the dial, and ODIN's climbs less steeply. Nothing but
# the resize differs, so the resize is the cause. Our own network shows a gap of the same size.
#
# **A score with no network does as well.** On aliased photographs, roughness matches Mahalanobis,
# and it fails as the grain goes. The autoencoder depends on the grain too, and Deep SVDD a little.
# Agnostophobia and Outlier Exposure hardly move. The outliers that they train on have no grain, so
# they had to learn something else.
#
# **An A-CNN learns the resize of its outliers.** The one that trained on aliased scenes rejects
# every aliased photograph, and accepts about a third of the same photographs once they are
# antialiased. The one that trained on antialiased scenes goes the other way, and does worst on the
# aliased ones. So a test set that was shrunk like the outliers flatters either network.
#
# **We infer that the resize may explain the gap in Table 2.** The code of Song's group shrinks
# images without antialiasing. Their Internet Photos came from a service that delivers them already
# scaled, and so may lack the grain that their other sets would have. In that case the paper's
# *good* numbers would be the artefact, and its one bad number the fair one.
#
# Their Table 1 fits that story. On Internet Photos, five of the six detectors lie within 8 points
# of our *antialiased* Flickr photographs, and only Agnostophobia does much better than ours. But we
# do not have their Internet Photos. Our photographs show that the resize can open such a gap, and
# not that it opened theirs.
#
# **We infer that it may affect the other paper too.** In Fig. 4 of
# [Abbasi et al.](https://arxiv.org/abs/1910.08650), A-CNNs that are trained on one of the resized
# sets reject the other resized sets. They do not reject [C100\*](../book/glossary.md#c100), which
# was shrunk in the same way as CIFAR-10. They may have learnt the resize, as ours did. But our two
# A-CNNs use other sets, so they show only that this can happen.

# %% [markdown]
# ## Break it
#
# If a detector reacts to grain, it should also reject *ID* images that have some. We can isolate a
# photograph's grain by subtracting its antialiased version from its aliased one. Adding that grain
# to ID test images leaves their subjects as they were, although the edges of the photograph show
# through faintly.

# %%
some = lab.task.test.draw(len(large))
grain = (aliased.float() - antialiased)[: len(some)]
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
plots.show(plots.gallery(versions, count=6), "ID images, without and with the borrowed grain.")

# %% tags=["hide-input"]
plots.table(lab.labelled(rows.table(measured)), ["accuracy", "tpr"], by="detector", split="version")

# %% [markdown]
# Compare the two halves of the table. Where the accuracy holds but the share accepted falls, the
# detector is turning away inputs that the classifier gets right. In use, a new camera or a new
# image library could have the same effect.

# %% [markdown]
# ## Check your own benchmark
#
# When you prepare the data:
#
# 1. **Shrink everything in one way.** Start from the original files, and send ID images, outliers
#    and test sets through the same code. Do the same for cropping and compression.
# 2. **Include a set that was made like your ID data**, as CIFAR-100 was made like CIFAR-10.
# 3. **Look at the outliers that you train or tune on, too.** A network can learn their resize.
#
# When you report the results:
#
# 4. **Say how you shrank the images.** Give the library, the filter and whether it antialiases.
#    "Resized to 32 pixels" is not enough.
# 5. **Run a score with no network.** If roughness does as well as your detector on a set, that set
#    cannot show that your detector sees meaning.
# 6. **Report both resizes.** Load each set with `resize="aliased"` and with `"antialiased"`. If the
#    FPR moves, trust the one that is nearer to how your ID images were made.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Blur the aliased photographs slightly, *after* they have been shrunk.
# That damages them further. Will the detectors accept more of them, or fewer?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
padded = F.pad(aliased.float(), (1, 1, 1, 1), mode="replicate")
blurred = F.avg_pool2d(padded, 3, stride=1).round().byte()
for method, (detector, _) in systems.items():
    before = detector.accepts(aliased).float().mean()
    after = detector.accepts(blurred).float().mean()
    plots.say(
        f"{plots.title(method)} accepts {before:.1%} before the blur, and {after:.1%} after it."
    )

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says what a blur does to the right-hand end of the spectrum.
# - It uses the slope of each detector's line along the dial, and does not give one answer for all.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# A blur wipes out the grain, so a detector that relied on the grain accepts more of the
# photographs. The blur can also go too far, since an image that is smoother than any ID image is
# unusual in its own way. This may be why blur fools Mahalanobis in
# [Corruptions](corrupted_inputs.ipynb).
#
# </details>

# %% [markdown]
# **2. Write the code.** Why does fine detail come back as false detail? Take stripes that go
# through $k$ whole cycles across an image, and read them at $n$ evenly spaced pixels. At those
# pixels, stripes of $k$, $k - n$ and $n - k$ cycles cannot be told apart, except for a shift.
#
# What we see is the slowest pattern that fits, which has between 0 and $n / 2$ cycles. Write the
# function that finds it. The cell after the check compares your answers with real stripes, shrunk
# by `shrink`.


# %% tags=["stub"]
def apparent_cycles(cycles, pixels):
    """How many cycles stripes seem to have, at so many pixels. All three are whole numbers."""
    remainder = ...  # 1. take `pixels` away from `cycles` as often as you can
    mirrored = ...  # 2. the other number of cycles below `pixels` that looks the same
    return ...  # 3. the slower of the two


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_apparent_cycles(apparent_cycles):
    exercises.expect(
        [apparent_cycles(cycles, 10) for cycles in (3, 7, 10, 12, 29)],
        [3, 3, 0, 2, 1],
        "stripes of 3, 7, 10, 12 and 29 cycles, at 10 pixels",
        mistakes={
            "Ten pixels hold five cycles at most, so 7 must fold back too.": [3, 7, 0, 2, 9],
            "Of the two patterns that fit, we see the slower.": [7, 7, 10, 8, 9],
            "Past five cycles the count runs back down, and does not restart.": [3, 2, 0, 2, 4],
        },
    )
    exercises.expect(apparent_cycles(4, 7), 3, "stripes of 4 cycles, at 7 pixels")


check_apparent_cycles(apparent_cycles)


# %% tags=["solution", "hide-cell"]
def apparent_cycles(cycles, pixels):
    remainder = cycles % pixels
    mirrored = pixels - remainder
    return min(remainder, mirrored)


check_apparent_cycles.require(apparent_cycles)

# %% tags=["result", "hide-output"]
if check_apparent_cycles.passed:
    counts = [3, 20, 26, 29]
    across = 2 * torch.pi * torch.arange(140) / 140
    waves = torch.stack([0.5 + 0.5 * torch.cos(count * across) for count in counts])
    stripes = waves[:, None, None, :].expand(-1, 3, 140, -1)
    pictures = {
        "At 140 px": stripes,
        "Antialiased, 28 px": shrink(stripes, 28, antialias=True).clamp(0, 1),
        "Aliased, 28 px": shrink(stripes, 28, antialias=False).clamp(0, 1),
    }
    predicted = [f"{count} → {apparent_cycles(count, 28)}" for count in counts]
    plots.show(
        plots.gallery(pictures, under=predicted),
        "Under each column are its true number of cycles and your prediction. Count the stripes "
        "in the bottom row.",
    )

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# The aliased resize keeps the stripes at full strength, and only gets their frequency wrong. A
# photograph has fine detail at many frequencies, and all of it folds back at once, which we see as
# grain. Antialiasing averages that detail away before it can fold.
#
# </details>

# %% [markdown]
# **3. Predict, then run.** Mahalanobis reads the classifier's
# [features](../book/glossary.md#features) at several layers. Make a detector from each layer alone.
# Then ask each one to tell ID images with grain from the same images without it. Which layer will
# notice the grain more: the first, or the last?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
full, classifier = experiments.pipeline(lab, "mahalanobis")
train = lab.task.train.draw(settings.fit_samples, seed=settings.seed)

for layer in full.layers:  # from the input onwards
    detector = detectors.Mahalanobis(classifier, layers=[layer], epsilon=0, device=settings.device)
    detector.fit(train.inputs, train.labels)
    smooth = detector.score(versions["As they are"])
    grainy = detector.score(versions["With grain"])
    plots.say(f"At the layer “{layer}”, the AUROC is {metrics.auroc(smooth, grainy):.1%}.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says how much of the image a unit in each layer sees, and what training asks that layer to
#   keep.
# - It says what AUROC a layer would get if it ignored the grain.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# An early layer compares neighbouring pixels, so grain changes its features directly. Later layers
# pool over larger areas, and are trained to keep only what tells the classes apart. We therefore
# expect the last layer's AUROC to be the nearest to 50%. A detector that is tuned on aliased
# outliers has a reason to trust the early layers.
#
# </details>

# %% [markdown]
# **4. An open question.** A grainy image really is outside the training distribution, so a detector
# that rejects it is not simply wrong. When would you want it rejected, and when not? Design a
# benchmark that scores "a new subject" and "a new camera" separately.

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It gives one use in which a new camera should raise an alarm, and one in which it should not.
# - It lists the test sets, so that the subject and the camera each change while the other stays
#   fixed.
# - It says how it would check that no trace of the preparation gives a set away.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** Why does shrinking without antialiasing make a photograph grainy?
#
# <details><summary>A. It adds random noise to each new pixel</summary>
#
# **No.** Nothing in it is random. The same photograph always gets the same grain, which is made
# from its own fine detail.
#
# </details>
# <details><summary>B. It rounds each new pixel to one of 256 levels</summary>
#
# **No.** Both resizes round in the same way, and rounding moves a pixel by at most half a level.
#
# </details>
# <details><summary>C. It skips most of the old pixels</summary>
#
# **Yes.** Detail that should have been averaged away is sampled instead, and comes back as false
# detail at a coarser scale.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** Roughness, which uses no network, matches your detector's excellent FPR on an OOD set. What
# follows?
#
# <details><summary>A. Your detector is only measuring roughness</summary>
#
# **No.** It may be, but this set cannot tell you. Turn the dial, or add grain to ID images, to find
# out.
#
# </details>
# <details><summary>B. This set cannot show that your detector sees meaning</summary>
#
# **Yes.** A detector could get that result with or without noticing what the images show. You need
# a set where the shortcut fails.
#
# </details>
# <details><summary>C. Roughness would be just as good a detector in real use</summary>
#
# **No.** In use, OOD images usually pass through the same camera and resize as ID ones, and then
# the shortcut is gone.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** Your ID images were shrunk with antialiasing. You want to know whether a detector notices
# new subjects. How should you shrink the OOD images?
#
# <details><summary>A. With antialiasing, by the same code</summary>
#
# **Yes.** The subject is then the main difference left between the two sets, so it is what the
# detector has to notice.
#
# </details>
# <details><summary>B. Without antialiasing, so that they differ more from ID images</summary>
#
# **No.** That makes the test easier, by adding a difference that you did not want to ask about.
#
# </details>
# <details><summary>C. In whichever way gives the lower FPR, since both are in common use</summary>
#
# **No.** Choosing by the result rewards the shortcut. Decide from how the ID images were made, or
# report both.
#
# </details>
