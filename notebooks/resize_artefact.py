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
# This chapter assumes that you know [Six detectors](six_detectors.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "resize"  # whose values in the profile; thorough also has song and densenet
task = None  # a name or a path; here and below, None means the profile's value
network = None  # the classifier, as "fastnet", "densenet100-cifar10" or module:Class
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

# %% tags=["setup", "hide-input"]
import pandas as pd
import torch
import torch.nn.functional as F

from oodlib import detectors, models, training
from oodlib.experiments import beyond

count = settings.resize_samples
large_sets = {name: samples.inputs[:count] for name, samples in lab.large_sets.items()}
id_inputs = lab.task.test.draw(2 * count).inputs

# %% tags=["hide-input"]
if not large_sets:
    raise ValueError(f"This chapter needs a task on images, and the set {settings.resize_set}.")


def of_flickr(table, study):
    """The FPRs on Flickr photographs in one study's records on CIFAR-10."""
    found = experiments.ours(table, study)
    return found.query("task == 'cifar10' and metric == 'fpr' and ood_set == 'flickr-photos'")


detection = experiments.against_paper("detection", study="song")
table_1 = detection.query("source == 'Paper' and task == 'cifar10' and metric == 'fpr'")
paper = 100 * table_1.pivot(index="detector", columns="ood_set", values="value")
flickr = 100 * of_flickr("detection", "song").pivot_table("value", "detector", "resize")
compared = paper[["internet-photos"]].join(flickr).sort_values("internet-photos")

figure, [axes] = plots.panels.grid(1, height=3.4)
names = [plots.title(name) for name in compared.index]
colours = plots.colours(flickr)
axes.hlines(names, compared["aliased"], compared["antialiased"], color="0.8", zorder=0)
for kind, marker in [("aliased", "s"), ("antialiased", "o")]:
    axes.plot(compared[kind], names, marker, color=colours[kind], label=f"Ours, {kind}")
axes.plot(compared["internet-photos"], names, "kx", mew=2, label="Paper")
axes.set(xlabel="OOD photographs accepted, FPR (%)", xlim=(0, 102))
axes.set_yticks(names)
plots.panels.legend(figure)
plots.show(
    figure,
    "The set Internet Photos in Table 1 of Song et al., beside our wide network on Flickr "
    "photographs, shrunk without antialiasing and with it. Every detector accepts 95% of CIFAR-10. "
    "A long line means that the resize matters.",
    origin="Paper, Recorded",
)

gaps = compared.sub(compared["internet-photos"], axis="index").abs().mean()
plots.say(
    f"The paper's Mahalanobis detector accepts {paper['imagenet']['mahalanobis']:.1f}% of ImageNet "
    f"but {paper['internet-photos']['mahalanobis']:.1f}% of Internet Photos, and ours goes from "
    f"{flickr['aliased']['mahalanobis']:.1f}% to {flickr['antialiased']['mahalanobis']:.1f}% of "
    f"the same photographs when we shrink them with antialiasing. Over the {len(compared)} "
    f"detectors, the paper's Internet Photos are on average {gaps['antialiased']:.0f} points from "
    f"our antialiased photographs, and {gaps['aliased']:.0f} from the aliased ones."
)

# %% [markdown]
# Our networks come with oodlib, so this command checks the effect in minutes:
#
# ```sh
# oodlib verify resize
# ```
#
# ## The idea
#
# A benchmark's [out-of-distribution](../book/glossary.md#ood) (OOD) photographs are usually larger
# than the network's input, so someone has to shrink them. The usual *bilinear* rule makes each new
# pixel from the four old ones nearest to its centre, and ignores the rest. Detail that is too fine
# for the small image then comes back as grain and jagged edges. That is
# [aliasing](../book/glossary.md#aliasing).
#
# [Antialiasing](../book/glossary.md#antialiasing) prevents it, by averaging all the old pixels that
# a new one covers. Pillow does that by default, but `cv2.resize` and torch's `interpolate` do not.

# %% tags=["hide-input"]
import skimage.data
import sklearn.datasets
from torchvision.transforms import v2

square = v2.Compose([v2.ToImage(), v2.Resize(256), v2.CenterCrop(256)])
originals = {
    "coffee": skimage.data.coffee(),
    "astronaut": skimage.data.astronaut(),
    "motorcycle": skimage.data.stereo_motorcycle()[0],
    "pagoda": sklearn.datasets.load_sample_image("china.jpg").copy(),
    "flower": sklearn.datasets.load_sample_image("flower.jpg").copy(),
    "rocket": skimage.data.rocket(),
}
photographs = torch.stack([square(original) for original in originals.values()])
cat = square(skimage.data.cat())[None]

pictures = {
    "Antialiased": F.interpolate(photographs / 255, 32, mode="bilinear", antialias=True),
    "Aliased": F.interpolate(photographs / 255, 32, mode="bilinear"),
}
plots.show(
    plots.gallery(pictures, under=list(originals)),
    "Six photographs, shrunk from 256 to 32 pixels in both ways. The aliased ones are grainy.",
)

# %% [markdown]
# <details><summary>Who took the photographs</summary>
#
# With the cat below, these are the colour photographs of everyday scenes that come inside
# scikit-image and scikit-learn. We cropped and shrank them. The coffee is by Rachel Michetti and
# the cat by Stefan van der Walt (both CC0). The astronaut is NASA's and the rocket SpaceX's (both
# in the public domain). The motorcycle is from the Middlebury 2014 stereo benchmark, by Daniel
# Scharstein and others. The pagoda is by
# [danielbuechele](https://www.flickr.com/photos/danielbuechele/6061409035/) and the flower by
# [vultilion](https://www.flickr.com/photos/vultilion/6056698931/) (both
# [CC BY 2.0](https://creativecommons.org/licenses/by/2.0/)).
#
# </details>

# %% [markdown]
# If the [in-distribution](../book/glossary.md#id) (ID) images are smooth, a detector can score well
# on the grain alone. [Tack et al.](https://arxiv.org/abs/2007.08176) found the standard resized
# LSUN and ImageNet too easy to tell from CIFAR, and made them afresh.
# [Anirudh and Thiagarajan](https://arxiv.org/abs/2207.04125) test detectors against such traces.
#
# ## Build it
#
# ### Two resizes
#
# Along one side of the image, let there be $s$ old pixels to each new one. New pixel $i$ has its
# centre at $c_i = (i + \frac12) s - \frac12$. It is a weighted mean of the old pixels $j$:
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


# %% [markdown]
# ### A dial between them
#
# We blend the two, taking a *share* of the antialiased image and the rest of the aliased one. The
# photograph and its framing stay the same all along this dial, so if a detector's answer changes,
# the resize is the cause. `dial` uses torch's resize, as a real data loader would. To test a resize
# of your own, call it there.


# %% tags=["setup"]
def dial(images, shape, share):
    """The images, shrunk to a `shape` at one share of antialiasing, and stored in 8 bits."""
    aliased = F.interpolate(images.float(), shape, mode="bilinear")
    antialiased = F.interpolate(images.float(), shape, mode="bilinear", antialias=True)
    return ((1 - share) * aliased + share * antialiased).round().byte()


dial_options = {"dial": dial, "shares": [0, 0.25, 0.5, 0.75, 1], "resamples": settings.resamples}

# %% tags=["hide-input"]
by_hand = shrink(photographs, 32, antialias=True)
by_torch = F.interpolate(photographs.float(), 32, mode="bilinear", antialias=True)
plots.say(f"Our shrink is within {(by_hand - by_torch).abs().max():.1g} grey levels of torch's.")
plots.compare("dial", dial(photographs, 32, 0.5), beyond.grain.dial(photographs, (32, 32), 0.5))

# %% [markdown]
# ### Measure the grain
#
# An image is a sum of waves, from broad shading up to the finest stripes that its pixels can hold.
# Its *spectrum* says how strong they are, and grain is extra power at the high frequencies. The
# Fourier transform, which finds the waves, would take the border for an edge, so we fade that out.


# %%
def spectrum(images):
    """The mean power in decibels, at 1, 2, 3... cycles across the image. 10 dB is tenfold."""
    size = images.shape[-1]
    grey = images.float().mean(dim=1) / 255
    window = torch.hann_window(size)
    faded = (grey - grey.mean(dim=(1, 2), keepdim=True)) * window * window[:, None]
    power = torch.fft.fft2(faded).abs().square().mean(dim=0)

    cycles = torch.fft.fftfreq(size) * size
    ring = torch.hypot(cycles, cycles[:, None]).round()
    return [10 * power[ring == k].mean().log10().item() for k in range(1, size // 2 + 1)]


# %% [markdown]
# ### Turn the dial on a real network
#
# oodlib comes with a CIFAR-10 network, and a Mahalanobis detector for it that accepts 95% of
# CIFAR-10's validation images. None of our six photographs shows a class that it knows, so it
# should reject them all, wherever the slider is.

# %%
mahalanobis = detectors.pretrained("mahalanobis-cifar10", device=settings.device)
turned = [dial(photographs, 32, share) for share in torch.linspace(0, 1, 11)]
aliased, antialiased = turned[0], turned[-1]

dials = dict(zip(originals, torch.stack(turned, dim=1), strict=True))
plots.resize_playground(mahalanobis, dials, spectrum=spectrum)

# %% tags=["remove-input"]
plots.say(
    f"It accepts {mahalanobis.accepts(aliased).sum()} of the {len(photographs)} when they are "
    f"aliased, and {mahalanobis.accepts(antialiased).sum()} when they are antialiased."
)

# %% [markdown]
# ### A score with no network
#
# If the grain is that plain, a few subtractions should find it. Let $\Delta x$ be the differences
# between neighbouring pixels, and $\Delta^2 x$ the differences between those. The **roughness** is
#
# $$R(x) = \frac{\text{mean} \, |\Delta^2 x|}{\text{mean} \, |\Delta x|}.$$
#
# It is 0 for an even slope and 2 for a chessboard, at any contrast. It can serve as a detector's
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


# %% tags=["remove-input"]
plots.compare("roughness", roughness(id_inputs), beyond.grain.roughness(id_inputs))

# %% [markdown]
# ## Run it
#
# Six photographs are only an example. The cells below turn the dial on a whole set, and measure the
# [false positive rate](../book/glossary.md#fpr) (FPR): the share of it that a detector accepts,
# when it accepts 95% of ID images. The demo tries two detectors; `methods` names others.
#
# That needs ID images, and the demo has no CIFAR-10. So it runs on a toy that we made to show the
# effect: a tiny network tells which of four pictures a smooth crop comes from. A detector that saw
# only the subject would have the same FPR in both columns of the table.

# %% tags=["table:aliasing"]
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
systems = experiments.systems(lab, six)

table = beyond.aliasing_table(systems, id_inputs, large_sets, **dial_options)
by_detector = lab.save("aliasing", table)

# %% tags=["table:roughness"]
table = beyond.roughness_table(
    lab.task.validation.inputs, id_inputs, large_sets, score=roughness, **dial_options
)
by_roughness = lab.save("roughness", table)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.aliasing_table)

# %% tags=["hide-input"]
ends = pd.concat([by_detector, by_roughness]).query("antialiasing in [0, 1]")
ends = ends.assign(antialiasing=ends["antialiasing"].map({0: "aliased", 1: "antialiased"}))
plots.table(ends, "fpr", by="detector", across="antialiasing")

# %% [markdown]
# ### The dial on CIFAR-10
#
# The evidence is in [records](../book/glossary.md#record) of the same cells, with CIFAR-10 as the
# ID data and Flickr photographs as the OOD set. This is the one that `oodlib verify resize` checks.

# %% tags=["hide-input"]
on_the_dial = experiments.against_paper("aliasing").query("study == 'song'")
plots.show(
    plots.lines(on_the_dial, "fpr", x="antialiasing", by="detector"),
    "From aliased (0) to antialiased (1). Where a line climbs, the detector had been catching the "
    "resize. The bands are 95% intervals. The autoencoder and Deep SVDD do not use the network.",
)


def change(rows):
    """In words, the FPR at the two ends of the dial."""
    fpr = rows.groupby("antialiasing")["value"].mean()
    return f"from {fpr[0]:.0%} to {fpr[1]:.0%}"


def recorded_change(table, study, detector):
    """That change, in one detector's record."""
    found = of_flickr(table, study)
    return change(found[found["detector"] == detector])


plots.say(
    "Roughness, with no network, goes "
    f"{recorded_change('roughness', 'song', 'roughness')} along the dial. "
    f"Outlier Exposure goes only {recorded_change('aliasing', 'song', 'outlier-exposure')}, and "
    f"Agnostophobia {recorded_change('aliasing', 'song', 'agnostophobia')}. The outliers that "
    "those two train on have no grain, so they had to learn something else.",
    origin="Recorded",
)

# %% [markdown]
# ### Can a network learn the resize?
#
# An [A-CNN](../book/glossary.md#a-cnn) is trained to put example OOD images, its
# [outliers](../book/glossary.md#outliers), in an extra class. If those are aliased, grain is an
# easy way to recognise that class. We train two A-CNNs on the same outliers, one with each resize,
# and calibrate both to accept 95% of ID images. Then both see photographs that are new to them. The
# demo trains too briefly to settle this, so the figure shows a record.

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
live = dict(list(results.query("metric == 'fpr'").groupby("outlier_resize")))
plots.say(
    f"With aliased outliers, the FPR goes {change(live['aliased'])} along the dial. With "
    f"antialiased ones, it goes {change(live['antialiased'])}.",
    origin="Demo",
)

learnt = experiments.against_paper("learnt-resize", study="resize")
plots.show(
    plots.lines(learnt, "fpr", x="antialiasing", by="outlier_resize"),
    "Two small A-CNNs for CIFAR-10, named by the resize of the outdoor scenes that they trained "
    "on. The lines cross, so the test set's resize decides which network looks better.",
)

# %% [markdown]
# ## What is measured, and what is inferred
#
# **We measured that the resize changes the result.** Nothing else differs along the dial. In the
# opening figure and in the next result, the framing differs too: the aliased resize squashes the
# whole photograph, as `cv2.resize` does, and the antialiased one keeps its central square.


# %% tags=["remove-input"]
def on_photographs(table, study):
    """The FPRs of Mahalanobis in one of our records, on three sets of photographs."""
    found = experiments.ours(table, study)
    found = found[found["ood_set"].isin(["voc-sample", "imagenet-sample", "flickr-photos"])]
    return found.query("detector == 'mahalanobis' and metric == 'fpr'")


densenet = on_photographs("detection", "densenet")
resnet = on_photographs("robust", "robust").query("training == 'natural'")
on_resnet = resnet.groupby("resize")["value"].mean()
accepted = densenet.query("task == 'cifar10'").groupby("resize")["value"]
on_cifar100 = densenet.query("task == 'cifar100'")["value"]
plots.say(
    "On another group's DenseNet-100 for CIFAR-10, over three sets of photographs, Mahalanobis "
    f"accepts {accepted.mean()['aliased']:.0%} of the aliased ones, and "
    f"{100 * accepted.min()['antialiased']:.0f} to {100 * accepted.max()['antialiased']:.0f}% of "
    "the antialiased. For CIFAR-100 its tuning failed, and it accepts "
    f"{on_cifar100.min():.0%} or more under either resize. And it does not see the grain through "
    f"every network: on a published ResNet-20, it accepts {on_resnet['aliased']:.0%} and "
    f"{on_resnet['antialiased']:.0%}.",
    origin="Recorded",
)

# %% [markdown]
# **We infer that it may explain the gap in the paper.** The code of
# [Song's group](https://arxiv.org/abs/2007.04391) shrinks images without antialiasing. Their
# Internet Photos came from a service that delivers them already scaled, and so may lack the grain.
# In that case the paper's *good* numbers would be the artefact, and its one bad number the fair
# one. But we do not have their Internet Photos, and Agnostophobia does not fit the pattern. We show
# that the resize can open such a gap, and not that it opened theirs.
#
# **It may affect the other paper too.** In Fig. 4 of
# [Abbasi et al.](https://arxiv.org/abs/1910.08650), A-CNNs that train on one resized set reject the
# others, but not [C100\*](../book/glossary.md#c100), which was shrunk like CIFAR-10. They may have
# learnt the resize, as ours did on other sets.
#
# ## Break it
#
# Back in the demo, take the real network again. A detector that reacts to grain should also reject
# a grainy image of a class that it *does* know, such as a cat.

# %%
classifier = mahalanobis.model
for name, share in [("Antialiased", 1), ("Aliased", 0)]:
    x = dial(cat, 32, share)
    answer = classifier.classes[models.logits(classifier, x, device=settings.device).argmax()]
    verdict = "accepts" if mahalanobis.accepts(x) else "rejects"
    plots.say(f"{name}: the network says “{answer}”, and the detector {verdict} it.")

# %% [markdown]
# Where the class is right but the image is rejected, the detector costs you a good answer. In use,
# a new camera or a new image library could do that.
#
# ## Check your own benchmark
#
# 1. **Shrink everything in one way,** from the original files: ID images, test sets, and the
#    outliers that you train or tune on. Do the same for cropping and compression.
# 2. **Include a set that was made like your ID data,** as CIFAR-100 was made like CIFAR-10.
# 3. **Run a score with no network.** If roughness does as well as your detector on a set, that set
#    cannot show that your detector sees meaning.
# 4. **Report both resizes,** with the library and the filter. Load each set with
#    `resize="aliased"` and `"antialiased"`. Trust the one that matches how the ID data was made.
#
# ## Exercises
#
# **1. Predict, then run.** Blur the six aliased photographs slightly, *after* they have been
# shrunk. That damages them further. Will the real network's detector accept more of them, or fewer?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
blurred = v2.GaussianBlur(3, sigma=0.6)(aliased)
before = mahalanobis.accepts(aliased).sum()
after = mahalanobis.accepts(blurred).sum()
plots.say(f"It accepts {before} before the blur, and {after} after it.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says what a blur does to the right-hand end of the spectrum.
# - It uses the way that the score moves along the dial.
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
# **3. Predict, then run.** Mahalanobis adds up a distance from each of several layers of the
# network. Give all the weight to one layer at a time. Whose distance will the grain raise more: the
# first layer's, or the last's?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
one_layer = detectors.pretrained("mahalanobis-cifar10", device=settings.device)
alone = torch.eye(len(one_layer.layers)).to(one_layer.weights)
for layer, weights in zip(one_layer.layers, alone, strict=True):  # from the input onwards
    one_layer.weights = weights
    rise = (one_layer.score(aliased) - one_layer.score(antialiased)).mean()
    plots.say(f"At “{layer}”, the grain adds {rise:.1f} standard deviations of the ID distances.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says how much of the image a unit in each layer sees.
# - It says what training asks each layer to keep.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# An early layer compares neighbouring pixels, so grain changes its features directly. Later layers
# pool over larger areas, and are trained to keep only what tells the classes apart. We therefore
# expect the last layer to move least. A detector that is tuned on aliased outliers has a reason to
# trust the early layers.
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
