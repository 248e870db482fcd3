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
# # Sound
#
# **Is a protective outlier set an idea about pictures, or about classifiers?**
#
# In this chapter you will turn sounds into something that a CNN can read, and repeat the last
# chapters on them with the same code. It assumes [Rejection](rejection.ipynb) and
# [Calibrated networks](calibrated_networks.ipynb).
#
# The `demo` profile **synthesises all its sounds**: they are toys, made from sine waves and noise.
# The recorded runs further down use real recordings.

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
test_sets = None  # further OOD sets, never trained on
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each network from the vanilla one
outlier_weight = None  # the outliers' weight in the loss
k = None  # neighbours of each outlier

# %% tags=["hide-input"]
import torch

from oodlib import coverage, experiments, metrics, models, plots, training

lab = experiments.configure(
    "sound",
    profile=profile,
    task=task,
    outliers=outliers,
    test_sets=test_sets,
    seed=seed,
    device=device,
    epochs=epochs,
    from_scratch=from_scratch,
    outlier_weight=outlier_weight,
    k=k,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# Cut three seconds of sound into short, overlapping frames, and measure each frame's power at
# each frequency. Gather the frequencies into **mel bands**, narrow for low notes and wide for
# high ones, as the ear does, and take the logarithm. With $X_t(f)$ the Fourier transform of frame
# $t$, and $m_b(f)$ the weight of band $b$,
#
# $$S_{b,t} = 10 \log_{10} \sum_f m_b(f) \, \lvert X_t(f) \rvert^2 .$$
#
# This **log-mel spectrogram** is a picture with one channel. We map a fixed range of decibels to
# $[0, 1]$, and from there on the library treats it as any other image.

# %%
candidates = {name: splits.train for name, splits in lab.candidates.items()}
rows = {lab.task_name: lab.task.train} | candidates
plots.show(
    plots.gallery({name: samples.inputs for name, samples in rows.items()}, count=6),
    "The ID sounds (top) and the candidates. In each patch time runs to the right and pitch "
    "upwards, and brighter is louder.",
)

# %% [markdown]
# Here is one sound from each set. Turn the volume down before you play the noise.

# %%
plots.play({name: lab.waveforms(name, count=1) for name in rows}, lab.task.sound.rate)

# %% [markdown]
# Real data needs one more precaution. Several clips are often cut from one recording, and share
# its microphone and its background. If they fell on both sides of a split, a network could pass
# the test by recognising the recording. So the named sets are split by recording or by speaker,
# never at random. For sounds of your own, make `train/` and `test/` folders in the same way.
#
# ## Run it
#
# The network is the small CNN of [Salamon and Bello](https://arxiv.org/abs/1608.04363). The calls
# are those that we used for images.

# %%
vanilla, classes = lab.vanilla(), len(lab.task.train.classes)
name, first = next(iter(candidates.items()))

id_features = models.features(vanilla, lab.task.train.inputs, device=settings.device)
embedded = models.embed(vanilla, first.inputs, device=settings.device)
coverage.measure(id_features, *embedded, classes, k=settings.k)

# %%
plots.show(
    plots.bubbles(experiments.run("protection", lab)),
    "More protective sets lie towards the top right. A bubble's size is its CD, in brackets.",
)

# %% [markdown]
# Does an A-CNN trained on the most protective set reject the others?

# %%
results = experiments.run("rejection", lab)
plots.show(
    plots.matrix(results, "ood_rejection"),
    "Each row is one A-CNN. Compare the order of the rows with the bubble chart.",
)
rates = ["accuracy", "rejection", "error", "mean_ood_rejection", "unseen_matched_rejection"]
plots.table(results, rates)

# %% [markdown]
# And does the choice matter for calibrated networks?

# %%
detection = ["accuracy", "unseen_auroc", "unseen_fpr"]
plots.table(experiments.run("calibration", lab), detection)

# %% [markdown]
# ## Against the paper
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) classify the street sounds of UrbanSound8K.
# Our recorded runs train on about a quarter of it, at 16 kHz, and test on its tenth fold (see
# [Data](../book/data.md)). We have no copy of the TUT scenes, and nothing stands in for them.

# %% tags=["hide-input"]
recorded = experiments.against_paper("protection", study="sound")
plots.describe_records(recorded)
plots.show(plots.bubbles(recorded), "The sound panel of Fig. 2 beside the recorded runs.")

# %% tags=["hide-input"]
recorded = experiments.against_paper("rejection", study="sound")
plots.show(plots.matrix(recorded, "ood_rejection"), "Fig. 4 beside the recorded runs.")
plots.table(recorded, rates)

# %% [markdown]
# Those are the rows of the paper's Table 1, and these of its Table 2.

# %% tags=["hide-input"]
plots.table(experiments.against_paper("calibration", study="sound"), detection)

# %% [markdown]
# ## What held
#
# The metrics carry over to sounds: ESC-50 comes first, speech after it and noise last, and ESC-50
# trains the best calibrated network. The A-CNN is another matter. That of ESC-50 rejects the most,
# but it also rejects a large share of the ID sounds. Our classifier is weak and has seen few
# recordings, so street sounds from a new fold are nearly as strange to it as the outliers.
#
# At equal ID rejection, the A-CNN of speech does better. Trust that comparison less than the
# others: its threshold comes from some 200 validation clips, which our networks find much harder
# than the test fold. With only two natural sets, the rank correlations cannot be tested.

# %% tags=["remove-input"]
plots.claims([finding for finding in experiments.verdicts() if finding.task == "urbansound8k"])

# %% [markdown]
# ## Break it
#
# A dustbin takes any shortcut that it is offered. In the paper, Speech Commands was recorded at
# 16 kHz and the ID sounds at higher rates, so only the outliers were silent above 8 kHz. We can
# set the same trap: silence the top quarter of the outliers' bands, and train on that.


# %%
def muffled(x):
    x = x.clone()
    x[:, :, -x.shape[2] // 4 :] = 0
    return x


def rejected(model, x):
    predictions = models.logits(model, x, device=settings.device).argmax(1)
    return f"{metrics.rates(predictions, None, classes).rejection:.0%}"


trapped = lab.retrain(training.Dustbin(muffled(first.inputs), **lab.mix))
held_out, inside = lab.test_sets[name].inputs, lab.task.test.inputs
plots.say(f"Muffled outliers: {rejected(trapped, muffled(held_out))} rejected.")
plots.say(f"The same outliers as they really are: {rejected(trapped, held_out)} rejected.")
plots.say(f"Muffled ID sounds: {rejected(trapped, muffled(inside))} rejected.")

# %% [markdown]
# Only the first of those numbers would appear in a results table. To close this door, our
# `laptop` profile brings every sound to one rate before anything else.
#
# ## Exercises
#
# **1. Predict, then run.** Mirroring a photograph keeps its class. Mirror the spectrograms, which
# plays each sound backwards. What happens to the accuracy?

# %% tags=["hide-cell", "solution"]
for label, x in [
    ("Forwards", inside),
    ("Backwards", inside.flip(3)),
    ("Upside down", inside.flip(2)),
]:
    correct = models.logits(vanilla, x).argmax(1) == lab.task.test.labels
    plots.say(f"{label}: {correct.float().mean():.0%} correct.")
plots.say("The two axes mean different things, so an image's augmentations do not carry over.")

# %% [markdown]
# **2. Change the code.** Silence is certainly not one of the classes. Make a silent patch, and
# see whether the vanilla network and an A-CNN know that.

# %% tags=["hide-cell", "solution"]
silence = torch.zeros_like(inside[:1])
confidence, guess = models.logits(vanilla, silence).softmax(1).max(1)
plots.say(f"Vanilla: {lab.task.train.classes[guess]}, with confidence {confidence.item():.0%}.")
a_cnn = lab.retrain(training.Dustbin(first, **lab.mix))
plots.say(f"The A-CNN trained on {name}: {rejected(a_cnn, silence)} rejected.")

# %% [markdown]
# **3. An open question.** Objects in a picture hide each other, but sounds add up. Is a siren
# heard behind a conversation ID or OOD? How would you build a test set for your answer?
