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
# In this chapter you will write one kind of everyday damage, apply many to OOD images, and see them
# move the false positive rate in both directions. It assumes [Six detectors](six_detectors.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to corrupt: a list of names or paths
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, with options as in "knn k=10"
objective = None  # a loss of your own, as module:Class; it gets rows of its own
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the classifier
severities = None  # from 1 to 5; results are means over them
corruption_samples = None  # images from each set

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    test_sets=test_sets,
    validation_sets=validation_sets,
    methods=methods,
    objective=objective,
    network=network,
    resize=resize,
    seed=seed,
    device=device,
    epochs=epochs,
    severities=severities,
    corruption_samples=corruption_samples,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# A **corruption** changes how a picture looks, but not what it shows. Nobody chooses it to fool
# the detector: it is fog, a shaky hand or a cheap sensor.
#
# [Song et al.](https://arxiv.org/abs/2007.04391) apply 22 corruptions, in five groups, to the OOD
# images alone. The threshold $\tau$ stays where clean ID data put it. For a corruption $c$ and a
# score $D$, we measure
#
# $$\mathrm{FPR}(c) = \Pr_{x \sim \text{OOD}} \big[\, D(c(x)) \le \tau \,\big].$$
#
# A detector that looked only at what an image shows would have the same FPR under all of them.
#
# The paper's text names the groups, but not their members or their strength. **So this list is
# our reconstruction**: the 19 corruptions of CIFAR-10-C and three from CIFAR-10-P
# ([Hendrycks and Dietterich](https://arxiv.org/abs/1903.12261)), each at five *severities*.

# %%
import skimage.data
import torch
import torch.nn.functional as F

from oodlib import corruptions, experiments
from oodlib.experiments import song

square = torch.tensor(skimage.data.cat()[:300, 75:375])  # height x width x channels, 0 to 255
photo = square.permute(2, 0, 1)[None] / 255  # a batch of one image, in [0, 1]
photo = F.interpolate(photo, 32, mode="area").contiguous()

# %% tags=["hide-input"]
sheet = {"clean": {"": photo[0]}}
for group, names in corruptions.GROUPS.items():
    sheet[group] = {
        name: corruptions.apply(photo, name, severity=5, seed=settings.seed)[0] for name in names
    }
plots.show(
    plots.contact_sheet(sheet),
    "One photograph at 32 pixels, under each corruption at its highest severity.",
)

# %% [markdown]
# ## Build it
#
# Most corruptions are a few lines long. *Contrast* pulls every pixel towards the mean $m$ of its
# colour channel, and keeps only a share $a$ of the difference:
#
# $$c(x) = m + a \, (x - m).$$
#
# A camera would store the result in 8 bits, so we round it to the nearest of 256 levels.


# %%
def lower_contrast(x, share):
    """c(x), for a batch of N x C x H x W images in [0, 1]."""
    mean = x.mean(dim=(2, 3), keepdim=True)  # one m for each image and channel
    faded = mean + share * (x - mean)
    return (255 * faded).round() / 255


# %% [markdown]
# A severity is only a name for a value of $a$. These are the five of CIFAR-10-C. At each of them
# the library must give our picture, and `assert_close` stops the notebook if it does not.

# %%
shares = {1: 0.75, 2: 0.5, 3: 0.4, 4: 0.3, 5: 0.15}

by_hand = torch.cat([lower_contrast(photo, share) for share in shares.values()])
by_library = torch.cat([corruptions.apply(photo, "contrast", severity) for severity in shares])
torch.testing.assert_close(by_hand, by_library)

# %% tags=["hide-input"]
plots.show(
    plots.gallery(
        {"By hand": by_hand, "Library": by_library},
        under=[f"Severity {severity}" for severity in shares],
    ),
    "The photograph loses its contrast, and is a cat throughout.",
)
before = photo[0].std(dim=(1, 2)).mean()
ours = by_hand[-1].std(dim=(1, 2)).mean()
theirs = by_library[-1].std(dim=(1, 2)).mean()
plots.say(
    f"A channel's standard deviation falls on average from {before:.4f} to {ours:.4f} by hand, "
    f"and to {theirs:.4f} with the library."
)

# %% [markdown]
# ## Run it
#
# The detectors are ODIN and Mahalanobis, unless the parameter `methods` names others. We begin with
# the last of them, one set, and a blur that is mild, middling and severe.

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
    blurred = corruptions.apply(ood, "gaussian_blur", severity, seed=settings.seed)
    versions[f"Severity {severity}"] = blurred

# %% tags=["hide-input"]
plots.show(
    plots.gallery({f"{name}: {accepted(x):.0%} accepted": x for name, x in versions.items()}),
    f"The detector {method} on {ood_name}, under a growing blur.",
)

# %% [markdown]
# `song.corruption_table` does that for every detector, set and corruption. It is slow, so we wrap
# it in `experiments.cached`, which keeps the table on disk and computes it again only when an
# argument or the library's code changes.

# %%
corruption_table = experiments.cached(song.corruption_table)

under_corruption = corruption_table(
    systems,
    ood_sets,
    severities=settings.severities,
    resamples=settings.resamples,
    seed=settings.seed,
)

# %% [markdown]
# This is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(song.corruption_table)

# %% [markdown]
# First the groups, and then each corruption.

# %% tags=["hide-input"]
results = lab.labelled(under_corruption)
listed = ", ".join(str(severity) for severity in settings.severities)
plots.say(f"Of the five severities, this run uses: {listed}.")
plots.show(
    plots.matrix(results, "group_fpr", rows="group", split="detector"),
    "Each group's mean FPR. Compare each row with the clean one at the top.",
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "fpr_change", rows="corruption", split="detector"),
    "Each corruption's FPR minus the clean FPR, in points. Red lets more OOD images through, and "
    "blue fewer.",
)

# %% [markdown]
# ## Against the paper
#
# We have no values for Figs. 1 and 3 of the paper. Its text says that corruptions move the FPR
# both ways, that noise tends to lower it, and that geometric and blurring corruptions raise that
# of Mahalanobis on VOC12 and ImageNet about fivefold. Here are its clean figures, from Table 1,
# and our recorded runs at severity 3: a small network on reduced copies of the sets (laptop), and
# the published DenseNet-100 on 30 images of each set, under both resizes (thorough).

# %% tags=["hide-input"]
clean = experiments.against_paper("detection").query("source == 'Paper' and task == 'cifar10'")
clean = clean[clean["detector"].isin(["odin", "mahalanobis"])]
plots.table(clean, "fpr", by="detector", across="ood_set")

# %% tags=["hide-input"]
recorded = experiments.against_paper("corruption")
plots.describe_records(recorded)
for detector_name, of_detector in recorded.groupby("detector", sort=False):
    plots.show(
        plots.matrix(of_detector, "group_fpr", rows="group", split="detector"),
        f"Each group's mean FPR for {detector_name}. A clean FPR above 20% cannot rise fivefold.",
    )

# %% tags=["hide-input"]
on_the_small_network = recorded[~recorded["source"].str.contains("DenseNet")]
plots.show(
    plots.matrix(on_the_small_network, "fpr_change", rows="corruption", split="detector"),
    "The change in FPR under each corruption, on the small network, which saw more images.",
)

# %% [markdown]
# ## What held
#
# **Blur and geometry do fool Mahalanobis, when the photographs are aliased.** On the DenseNet it
# rejects nearly all the clean ones, and accepts about half once they are blurred or warped. On the
# same photographs antialiased there is little left to fool, and a blur even lowers its FPR. So
# these corruptions may work by wiping out the grain of the resize, which is what the detector had
# been catching: see [What the detector really saw](resize_artefact.ipynb).
#
# On the small network, corruptions also move the FPR both ways, and noise tends to lower it. With
# so few images, and a clean FPR that is already near 0, the DenseNet cannot settle those claims.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="corrupted_inputs"))

# %% [markdown]
# ## Break it
#
# A blue cell looks like good news, but weather does not pick its victims. If fog pushes OOD
# images over the threshold, it may push ID images over it too. The paper does not test that.

# %%
id_images = lab.task.test.draw(200, seed=settings.seed).inputs

still_accepted = {}
for corruption in ["gaussian_noise", "gaussian_blur", "fog", "rotate"]:
    corrupted = [
        corruptions.apply(id_images, corruption, severity, seed=settings.seed)
        for severity in settings.severities
    ]
    still_accepted[corruption] = accepted(torch.cat(corrupted))

# %% tags=["hide-input"]
plots.say(f"The detector {method} accepts {accepted(id_images):.0%} of the clean ID images.")
for corruption, share in still_accepted.items():
    plots.say(f"With {corruption}: {share:.0%}.")

# %% [markdown]
# A detector that rejects every noisy image has a perfect FPR on noisy OOD images, and has told
# us nothing about what they show.
#
# ## Exercises
#
# **1. Predict, then run.** The autoencoder scores an image by how badly it rebuilds it. Will a
# severe blur raise that score or lower it? And severe noise?

# %% tags=["hide-cell", "solution"]
autoencoder = experiments.pipeline(lab, "autoencoder").detector
for corruption in ["gaussian_blur", "gaussian_noise"]:
    corrupted = corruptions.apply(ood, corruption, severity=5, seed=settings.seed)
    ratio = autoencoder.score(corrupted) / autoencoder.score(ood)
    plots.say(f"{corruption} multiplies the median score by {ratio.median():.2f}.")
plots.say(
    "It depends on the ID data. Trained on photographs, it loses fine detail, so a blurred image "
    "is easy. Trained on digits, it learns to make every pixel black or white, so grey is costly."
)

# %% [markdown]
# **2. Change the code.** Play a lazy attacker, who tries all 22 corruptions on each image and
# keeps any that is accepted. What is the FPR now?

# %% tags=["hide-cell", "solution"]
ever_accepted = detector.accepts(ood)
for corruption in corruptions.NAMES:
    for severity in settings.severities:
        corrupted = corruptions.apply(ood, corruption, severity, seed=settings.seed)
        ever_accepted |= detector.accepts(corrupted)
plots.say(
    f"The FPR is {accepted(ood):.0%} on the clean images, and "
    f"{ever_accepted.float().mean():.0%} with the best try at each."
)

# %% [markdown]
# **3. An open question.** Is a cat in thick fog in-distribution for a classifier of cats and
# dogs? Decide who should answer that, the designer or the data, and say how you would then set
# the threshold.
