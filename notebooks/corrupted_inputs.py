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
# # Corruptions
#
# **A blurred picture of a chair is still not a digit. Does the detector still think so?**
#
# In this chapter you will write the code for one kind of everyday damage to an image, and then
# measure how 22 such kinds change what a detector accepts. It assumes that you know ODIN and
# Mahalanobis from [Six detectors](six_detectors.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has densenet
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to corrupt: a list of names or paths
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, each with any options
objective = None  # a loss of your own, as module:Class; it gets rows of its own
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the classifier
severities = None  # from 1 to 5; results are means over them
corruption_samples = None  # images from each set

outliers = None  # for those of the `methods` that train on outliers
objectosphere = None  # give Agnostophobia the Objectosphere loss
test_resizes = None  # measure under each of these resizes of the OOD sets
size = None  # the side of an image, in pixels
test_samples = None  # the most images from each OOD set
fit_samples = None  # the most ID images that a detector is fitted on
tuning_samples = None  # the most images of each kind that a detector is tuned on
resamples = None  # of the bootstrap
recipe = None  # how the classifier is trained
retrain = None  # train even the networks that come with oodlib
from_scratch = None  # train Agnostophobia and the A-CNN anew, and do not fine-tune them
tuning_recipe = None  # how a classifier is fine-tuned
tuning_steps = None  # the length of fine-tuning
tuning_rate = None  # its learning rate
outlier_samples = None  # the most outliers to train on, from each set
outlier_weight = None  # of the outliers' loss
outlier_ratio = None  # outliers for each ID image in a batch
equal_candidates = None  # cut the outlier sets to one size
svdd_width = None  # the filters in the first block of Deep SVDD
paper_detectors = None  # train the autoencoder and Deep SVDD for as long as their authors do
validate_on_test = None  # take the validation split from the test split
paper_sound = None  # for a task on sounds, the spectrograms of Abbasi et al.

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots
from oodlib.plots import title

plots.describe(lab)

# %% tags=["hide-input"]
from functools import partial

import skimage.data
import torch
import torch.nn.functional as F

from oodlib import corruptions

square = torch.tensor(skimage.data.cat()[:300, 75:375])  # height x width x channels, 0 to 255
photo = square.permute(2, 0, 1)[None] / 255  # a batch of one image, in [0, 1]
photo = F.interpolate(photo, 32, mode="area").contiguous()

damaged = partial(corruptions.apply, seed=settings.seed)

sheet = {"clean": {"": photo[0]}}
for group, names in corruptions.GROUPS.items():
    sheet[group] = {name: damaged(photo, name, 5)[0] for name in names}
plots.show(
    plots.contact_sheet(sheet),
    "One photograph of 32 × 32 pixels, under each corruption at its strongest. Every one of these "
    "is still a picture of a cat.",
)

# %% [markdown]
# ## The idea
#
# A [corruption](../book/glossary.md#corruption) changes how a picture looks, but not what it shows.
# Fog, a shaky hand and a cheap sensor all cause corruptions. Nobody chooses them in order to fool a
# network: they simply happen.
#
# A [detector](../book/glossary.md#detector) should accept the
# [in-distribution](../book/glossary.md#id) (ID) images that its classifier was built for, and
# reject [out-of-distribution](../book/glossary.md#ood) (OOD) ones. A corrupted OOD image is still
# OOD. So a detector that looked only at what an image shows would reject it just as often.

# %% [markdown]
# ### The test
#
# [Song et al.](https://arxiv.org/abs/2007.04391) corrupt the OOD images alone. The detector accepts
# an image when its [score](../book/glossary.md#score) $D$ is at most a
# [threshold](../book/glossary.md#threshold) $\tau$, and that threshold stays where clean ID images
# put it. For each corruption $c$, they measure the [false positive rate](../book/glossary.md#fpr)
# (FPR), the share of OOD images $x$ that are accepted:
#
# $$\mathrm{FPR}(c) = \Pr_x \big[\, D(c(x)) \le \tau \,\big].$$
#
# The paper uses 22 corruptions in five groups. Its text names the groups, but not their members or
# their strength, so **the list in the figure is our reconstruction**. It has the 19 corruptions of
# CIFAR-10-C and three from CIFAR-10-P, two benchmarks by
# [Hendrycks and Dietterich](https://arxiv.org/abs/1903.12261).

# %% [markdown]
# ## Build it
#
# ### Lower the contrast
#
# Most corruptions take only a few lines. The one called *contrast* pulls every pixel towards the
# mean $m$ of its colour channel, and keeps only a share $a$ of the difference:
#
# $$c(x) = m + a \, (x - m).$$
#
# A camera would store the result in 8 bits, so we round it to the nearest of 256 levels.


# %% tags=["setup"]
def lower_contrast(x, share):
    """c(x), for a batch of N x C x H x W images in [0, 1]."""
    mean = x.mean(dim=(2, 3), keepdim=True)  # one m for each image and channel
    faded = mean + share * (x - mean)
    return (255 * faded).round() / 255


# %% [markdown]
# ### Five severities
#
# Each corruption comes in five strengths, called *severities*, from 1 (mild) to 5 (severe). For
# contrast, a severity is just a name for a value of $a$. We use the five values of CIFAR-10-C, and
# for larger images those of Tiny-ImageNet-C. The function `corrupt` has our contrast and the
# library's other 21 corruptions. The tables below call it, so they follow any edit that you make.

# %% tags=["setup"]
from oodlib import corruptions
from oodlib.experiments import song


def corrupt(x, name, severity, *, seed=0):
    """Images in [0, 1], under one corruption at a severity from 1 to 5."""
    if name != "contrast":
        return corruptions.apply(x, name, severity, seed=seed)
    is_small = min(x.shape[2:]) < 48
    shares = [0.75, 0.5, 0.4, 0.3, 0.15] if is_small else [0.4, 0.3, 0.2, 0.1, 0.05]
    return lower_contrast(x, shares[severity - 1])


# %% [markdown]
# We apply the five to `photo`, the cat above. The library should give the same five pictures.

# %%
levels = range(1, 6)
by_hand = torch.cat([corrupt(photo, "contrast", severity) for severity in levels])
by_library = torch.cat([damaged(photo, "contrast", severity) for severity in levels])
plots.compare("contrast", by_hand, by_library)

# %% tags=["hide-input"]
plots.show(
    plots.gallery({"By hand": by_hand}, under=[f"Severity {severity}" for severity in levels]),
    "The photograph fades as the severity rises.",
)

# %% [markdown]
# ## Run it
#
# ### One detector under a growing blur
#
# We test ODIN and Mahalanobis, unless you name other detectors in the parameter `methods`. To begin
# with, we take the last of them and one OOD set, and blur that set at three severities. Every image
# will be corrupted many times, so we keep only the first `corruption_samples` of each set. The
# clean FPRs therefore differ a little from those of the last chapter. Here and below, `damaged` is
# `corruptions.apply` with this run's seed.

# %%
systems = experiments.systems(lab, ["odin", "mahalanobis"])
ood_sets = {
    name: samples.inputs[: settings.corruption_samples] for name, samples in lab.test_sets.items()
}

method = list(systems)[-1]
detector = systems[method].detector
ood_name, ood = next(iter(ood_sets.items()))


def accepted(x):
    """The share of the images that the detector takes for ID. On OOD images, that is its FPR."""
    return detector.accepts(x).float().mean()


versions = {"Clean": ood}
for severity in [1, 3, 5]:
    versions[f"Severity {severity}"] = damaged(ood, "gaussian_blur", severity)

# %% tags=["hide-input"]
plots.show(
    plots.gallery({f"{name}\n{accepted(x):.0%} accepted": x for name, x in versions.items()}),
    f"The first images of the set {title(ood_name)}, under a growing blur. Beside each row is the "
    f"share of all {len(ood)} that {title(method)} accepts.",
)

# %% [markdown]
# ### Every detector, set and corruption
#
# `song.corruption_table` repeats that measurement for every detector, set and corruption. To save
# time, it uses only the severities in the parameter `severities`. We also wrap it in
# `experiments.cached`, which keeps the table on disk, and computes it again only when an argument
# or the code changes. A profile may shrink the OOD images in more than one way, and the table then
# has rows for each.

# %% tags=["table:corruption"]
if lab.task.sound:
    raise ValueError("Corruptions are for images, and this task is on sounds.")

tables = [
    experiments.cached(song.corruption_table)(
        experiments.systems(lab, ["odin", "mahalanobis"]),
        {name: x[: settings.corruption_samples] for name, x in sets.items()},
        severities=settings.severities,
        corrupt=corrupt,
        resamples=settings.resamples,
        seed=settings.seed,
    ).assign(resize=shrunk)
    for shrunk, sets in lab.inputs_by_resize().items()
]
results = lab.save("corruption", tables)

# %% [markdown] tags=["no-slide"]
# Here is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(song.corruption_table)

# %% [markdown]
# ### The five groups
#
# The first figure averages the FPR over the corruptions in each group.

# %% tags=["hide-input"]
at_severity = "at severity " + " and ".join(map(str, settings.severities))
plots.show(
    plots.matrix(results, "group_fpr", rows="group", split="detector"),
    f"Each group's mean FPR, {at_severity}. Compare each row with the clean one at the top.",
)

# %% [markdown]
# ### Each corruption
#
# An average can hide changes that cancel, so the second figure shows each corruption on its own. It
# gives the *change* in the FPR. Where the clean FPR is already 0, it has no room to fall.

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "fpr_change", rows="corruption", split="detector"),
    f"The corrupted FPR minus the clean one, in percentage points, {at_severity}. Red means that "
    f"more OOD images get through, and blue fewer. One image is worth {100 / len(ood):.1f} points.",
)

# %% [markdown]
# In the demo, ODIN has both strong reds and strong blues, but Mahalanobis has hardly any red. A
# likely reason is that digits have a plain black background, which most corruptions spoil, and the
# network's first layers notice that. We have not tested this. In the recorded runs below, blurring
# does get grainy photographs past it.

# %% [markdown]
# ## Against the paper
#
# The paper shows these results in its Figs. 1 and 3, for which we have no exact values. Its text
# makes three claims:
#
# - Corruptions move the FPR in both directions.
# - Noise tends to lower it.
# - Geometric and blurring corruptions raise the FPR of Mahalanobis about fivefold, on the
#   photographs of VOC12 and ImageNet.
#
# Its Table 1 gives the clean FPRs from which those changes start.

# %% tags=["hide-input"]
clean = experiments.against_paper("detection").query("source == 'Paper' and task == 'cifar10'")
clean = clean[clean["detector"].isin(["odin", "mahalanobis"])]
plots.table(clean, "fpr", by="ood_set", across="detector")

# %% [markdown]
# ### Our recorded runs
#
# We have [records](../book/glossary.md#record) of longer runs on CIFAR-10, all at severity 3. The
# `thorough` runs corrupt 100 images of each set for a network of our own, which is about 93%
# accurate, and 30 for a published DenseNet-100. The `laptop` runs use a small network, and reduced
# copies of the sets.
#
# The `thorough` runs shrink their photographs in two ways: with
# [antialiasing](../book/glossary.md#antialiasing), which leaves them smooth, and without it, which
# leaves them grainy, or *aliased*.

# %% tags=["hide-input"]
recorded = experiments.against_paper("corruption")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded.query("detector == 'odin'"), "group_fpr", rows="group"),
    "Each group's mean FPR for ODIN.",
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(recorded.query("detector == 'mahalanobis'"), "group_fpr", rows="group"),
    "Each group's mean FPR for Mahalanobis. A clean FPR above 20% has no room to rise fivefold.",
)

# %% tags=["hide-input"]
on_our_network = recorded[recorded["source"] == "Ours (thorough, aliased)"]
plots.show(
    plots.matrix(on_our_network, "fpr_change", rows="corruption", split="detector"),
    "The change in FPR under each corruption, on our own network, with aliased photographs.",
)

# %% [markdown]
# ## What held
#
# **Blur and geometry do fool Mahalanobis, when the photographs are aliased.** On both strong
# networks it rejects nearly all the clean ones, and accepts about half once they are blurred or
# warped. When the same photographs are antialiased it already accepts most of them, and a blur adds
# nothing. So these corruptions may work by wiping out the grain, which is what the detector had
# been catching. [What the detector really saw](resize_artefact.ipynb) tests that idea.
#
# Corruptions also move the FPR both ways, and noise lowers it on photographs wherever it has room
# to fall. But our rules judge those two claims on the DenseNet with aliased photographs, and that
# run cannot settle them: it saw few images, and the clean FPR of Mahalanobis is already near 0.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="corrupted_inputs"))

# %% [markdown]
# ## Break it
#
# A lower FPR looks like good news. But a cheap sensor adds its noise to every picture, and if that
# pushes OOD images over the threshold, it may push ID images over it too. The paper does not test
# that, so we do. The threshold was set to accept 95% of ID images, a share called the
# [true positive rate](../book/glossary.md#tpr) (TPR). We measure it again under four corruptions.
# Each image counts once, so seaborn's error bars show how the share varies with the images.

# %%
import seaborn as sns

id_images = lab.task.test.draw(200, seed=settings.seed).inputs

by_image = {"clean": detector.accepts(id_images).double()}
for corruption in ["gaussian_noise", "gaussian_blur", "fog", "rotate"]:
    verdicts = [detector.accepts(damaged(id_images, corruption, s)) for s in settings.severities]
    by_image[corruption] = torch.stack(verdicts).double().mean(dim=0)

axes = sns.barplot(by_image, orient="y", color="C0", seed=0)
axes.set(xlabel="TPR", xlim=(0, 1))
plots.show(axes, f"{title(method)} on corrupted ID images, {at_severity}. No bar means 0.")

# %% [markdown]
# Wherever that share falls, the detector is reacting to the corruption itself. One that rejects
# every noisy image has a perfect FPR on noisy OOD images, and yet has told us nothing about what
# they show. An FPR means something only beside the TPR under the same conditions.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** The autoencoder of [Six detectors](six_detectors.ipynb) scores an image
# by how badly it rebuilds it. Will a severe blur raise the scores of OOD images, or lower them?
# What will severe noise do?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
autoencoder = experiments.pipeline(lab, "autoencoder").detector
for name, x in ood_sets.items():
    by_blur = autoencoder.score(damaged(x, "gaussian_blur", 5)) / autoencoder.score(x)
    by_noise = autoencoder.score(damaged(x, "gaussian_noise", 5)) / autoencoder.score(x)
    plots.say(
        f"{title(name)}: blur multiplies a typical image's score by {by_blur.median():.2f}, "
        f"and noise multiplies it by {by_noise.median():.2f}."
    )

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which parts of an image an autoencoder rebuilds well, and which it loses.
# - It treats blur and noise separately, and turns each change of score into a change of FPR.
# - It asks whether the answer depends on the ID data.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# An autoencoder rebuilds the broad shapes of an image, and loses the fine detail. Noise is all fine
# detail, so it adds to the error, and the FPR falls.
#
# A blur removes the detail that the autoencoder would have lost, which tends to lower the error and
# raise the FPR. But an autoencoder that was trained on digits has learnt to draw sharp white
# strokes on black. It rebuilds a sharp letter well, and a blurred one badly, so on such images the
# blur raises the score too.
#
# </details>

# %% [markdown]
# **2. Write the code.** Write a corruption of your own. A *mosaic* cuts the image into square
# blocks, and replaces every pixel by the mean of its block. Replace each `...`, and run the check.
# `F.avg_pool2d` and `Tensor.repeat_interleave` will help. How coarse must the mosaic be before the
# detector changes its mind?


# %% tags=["stub"]
def mosaic(x, block):
    """N x C x H x W images in [0, 1], in squares of `block` pixels, which divides H and W."""
    means = ...  # 1. the mean of each square, with shape (N, C, H / block, W / block)
    taller = ...  # 2. each row of those, repeated `block` times
    return ...  # 3. each column of that, repeated `block` times


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_mosaic(mosaic):
    image = torch.tensor([[[[0.0, 0.2, 1.0, 0.6], [0.4, 0.2, 0.8, 0.8]]]])
    exercises.expect(
        mosaic(image, 2),
        [[[[0.2, 0.2, 0.8, 0.8]] * 2]],
        "an image of 2 x 4 pixels, in two blocks",
        mistakes={
            "Repeat each value in place, and not the whole row.": [[[[0.2, 0.8, 0.2, 0.8]] * 2]],
            "Those are the means. Now repeat them, down and across.": [[[[0.2, 0.8]]]],
            "That is each block's first pixel. Take its mean.": [[[[0.0, 0.0, 1.0, 1.0]] * 2]],
            "That is each block's largest pixel. Take its mean.": [[[[0.4, 0.4, 1.0, 1.0]] * 2]],
        },
    )
    exercises.expect(
        mosaic(image.mT, 2),
        [[[[0.2, 0.2], [0.2, 0.2], [0.8, 0.8], [0.8, 0.8]]]],
        "the same image on its side",
    )
    exercises.expect(mosaic(image, 1), image, "blocks of one pixel")


check_mosaic(mosaic)


# %% tags=["solution", "hide-cell"]
def mosaic(x, block):
    means = F.avg_pool2d(x, block)
    taller = means.repeat_interleave(block, dim=2)
    return taller.repeat_interleave(block, dim=3)


check_mosaic.require(mosaic)

# %% tags=["result", "hide-output"]
if check_mosaic.passed:
    blocks = [block for block in (1, 2, 4) if ood.shape[2] % block == ood.shape[3] % block == 0]
    mosaics = {block: mosaic(ood / 255, block) for block in blocks}
    plots.show(
        plots.gallery(
            {f"Blocks of {b}\n{accepted(x):.0%} accepted": x for b, x in mosaics.items()}
        ),
        "The same OOD images, as ever coarser mosaics.",
    )

# %% [markdown]
# **3. Write the code.** So far, each corruption was an accident. Now play an attacker who cannot
# see inside the detector, but can try every corruption on an image, and send the version with the
# lowest score. Write the function that picks those versions. How high does the FPR go?


# %% tags=["stub"]
def best_tries(tries, scores):
    """The try that looks most ID, for each of n images.

    `tries` has shape (t, n, ...), with t versions of each image, and `scores` has shape (t, n).
    The result has shape (n, ...).
    """
    best = ...  # 1. for each image, the number of its best try, with shape (n,)
    images = torch.arange(scores.shape[1])
    return ...  # 2. try best[i] of image i, for every i


# %% tags=["check", "hide-input"]
@exercises.check
def check_best_tries(best_tries):
    tries = torch.tensor([[10.0, 11.0], [20.0, 21.0], [30.0, 31.0]])  # three tries at two "images"
    scores = torch.tensor([[5.0, 1.0], [3.0, 4.0], [2.0, 9.0]])
    exercises.expect(
        best_tries(tries, scores),
        [30.0, 11.0],
        "two images whose tries score (5, 3, 2) and (1, 4, 9)",
        mistakes={
            "Those score highest. A detector accepts low scores.": [10.0, 31.0],
            "That is one try for both images. Let each image have its own.": [10.0, 11.0],
            "Those are the scores. Return the tries that have them.": [2.0, 1.0],
            "Index by the try and by the image together.": [[30.0, 31.0], [10.0, 11.0]],
        },
    )


check_best_tries(best_tries)


# %% tags=["solution", "hide-cell"]
def best_tries(tries, scores):
    best = scores.argmin(dim=0)
    images = torch.arange(scores.shape[1])
    return tries[best, images]


check_best_tries.require(best_tries)

# %% tags=["result", "hide-output"]
if check_best_tries.passed:
    tries = [ood] + [damaged(ood, name, 5) for name in corruptions.NAMES]  # doing nothing is a try
    for name, (victim, _) in systems.items():
        scores = victim.score(torch.cat(tries)).view(len(tries), len(ood))
        chosen = best_tries(torch.stack(tries), scores)
        before = victim.accepts(ood).float().mean()
        after = victim.accepts(chosen).float().mean()
        plots.say(
            f"{title(name)} accepts {before:.0%} of the clean images, and {after:.0%} with "
            f"the best of {len(tries)} tries at each."
        )

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# The attacker's FPR is at least as high as that of the worst single corruption, because each image
# may use a different one. An average over corruptions tells you about accidents, and says little
# about an opponent. [The end-to-end attack](end_to_end_attack.ipynb) replaces these few tries with
# a search.
#
# </details>

# %% [markdown]
# **4. An open question.** Is a cat in thick fog in-distribution for a classifier of cats and dogs?
# Decide who should answer that, the designer or the data, and say how you would then set the
# threshold.

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It separates a change in what a picture shows from a change in how it looks.
# - It asks whether the classifier is still right in fog, and what a wrong answer and a refusal each
#   cost.
# - It says which images it would calibrate on, and what that does to the FPR on clean OOD images.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** Adding noise to the OOD images lowers a detector's FPR to 0. What should you measure next?
#
# <details><summary>A. The FPR under stronger noise</summary>
#
# **No.** It will probably stay at 0, and you still will not know whether the detector sees the
# subject or the noise.
#
# </details>
# <details><summary>B. The classifier's accuracy on the noisy OOD images</summary>
#
# **No.** An OOD image belongs to none of the classes, so there is no accuracy to measure.
#
# </details>
# <details><summary>C. The share of noisy ID images that it accepts</summary>
#
# **Yes.** If it rejects those too, it has become a detector of noise. The low FPR then says nothing
# about what the images show.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** In the paper's test, what happens to the threshold when the corruption changes?
#
# <details><summary>A. It stays where clean ID images put it</summary>
#
# **Yes.** A detector in use does not know which corruption is coming. Only the OOD scores move, so
# they alone explain a change in the FPR.
#
# </details>
# <details><summary>B. It is set again, on ID images with that corruption</summary>
#
# **No.** That would be a reasonable test of a detector built for bad weather. But the paper never
# corrupts the ID images.
#
# </details>
# <details><summary>C. It is set again, so that the FPR stays at 5%</summary>
#
# **No.** The threshold fixes the share of ID images that is accepted. The FPR is what we then
# measure.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** Averaged over all corruptions, a detector's FPR equals its clean FPR. Is it unaffected by
# them?
#
# <details><summary>A. Yes, because the rises and falls are only sampling error</summary>
#
# **No.** They may be real and large. Check each corruption's own change, and its interval, before
# you call it chance.
#
# </details>
# <details><summary>B. Not necessarily, because rises and falls can cancel</summary>
#
# **Yes.** Blur may let many more images through while noise lets fewer. A camera that only ever
# blurs gets no help from the noise.
#
# </details>
# <details><summary>C. Yes, provided that the average includes all five severities</summary>
#
# **No.** More severities make a broader average, but opposite changes can cancel in it just the
# same.
#
# </details>
