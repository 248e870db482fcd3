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
# # Sound
#
# **Does the choice of outliers matter only for pictures, or for any classifier?**
#
# In this chapter you will turn sounds into something that a convolutional network can read, and
# then repeat the earlier chapters' experiments on them with the same code. It assumes
# [Rejection](rejection.ipynb) and [Calibrated networks](calibrated_networks.ipynb).
#
# The `demo` [profile](../book/glossary.md#profile) **synthesises all its sounds** from sine waves
# and noise. The recorded runs further down use real recordings.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "sound"  # whose values in the profile
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
test_sets = None  # further OOD sets, never trained on
network = None  # a name or module:Class with any options
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each network from the vanilla one
outlier_weight = None  # the outliers' weight in the loss
k = None  # neighbours of each outlier

k_values = None  # the values of k to compare
standardize = None  # give CD in units of the ID features' spread
gap_weight = None  # λ in Eq. 8
tune_calibrated = None  # fine-tune calibrated networks, even with from_scratch
reference_samples = None  # the ID samples that outliers should cover
outlier_samples = None  # the most outliers to take from a candidate
equal_candidates = None  # cut all the candidates to the size of the smallest
test_samples = None  # the most samples to test on, from each set
resamples = None  # of the bootstrap
outlier_ratio = None  # outliers for each ID sample in a batch
tuning_steps = None  # of each fine-tuning
tuning_rate = None  # its learning rate
recipe = None  # how a network is trained from scratch, by name
retrain = None  # train even the networks that come with oodlib
tuning_recipe = None  # how one is fine-tuned, by name
paper_sound = None  # give sounds the paper's larger patches
validate_on_test = None  # cut the validation split from the test split
size = None  # the side of an image, in pixels
resize = None  # how images are shrunk: "antialiased" or "aliased"
validation_sets = None  # sets whose samples are kept out of the test sets
test_resizes = None  # the first replaces resize for the test sets

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots

plots.describe(lab)

# %% [markdown]
# ## The idea
#
# ### A picture of a sound
#
# A microphone gives a *waveform*: the air pressure, measured thousands of times a second. What we
# hear in it is which frequencies are present, and when. A *spectrogram* shows just that. We cut the
# waveform into short, overlapping *frames*, and a Fourier transform tells us how much power each
# frame has at each frequency.
#
# The ear tells low notes apart more finely than high ones, so we gather the frequencies into **mel
# bands**, which are narrow for low notes and wide for high ones. The ear also hears ratios of
# power, so we take a logarithm, which gives *decibels*.

# %% [markdown]
# ### The log-mel spectrogram
#
# Write $X_t(f)$ for the Fourier transform of frame $t$ at frequency $f$, and $m_b(f)$ for the
# weight that band $b$ gives to that frequency. The **log-mel spectrogram** is
#
# $$S_{b,t} = 10 \log_{10} \sum_f m_b(f) \, \lvert X_t(f) \rvert^2 .$$
#
# It has a row for each band and a column for each frame, so it is a picture with one channel. We
# call the picture of three seconds of sound a *patch*, and the library treats it like any other
# image.

# %% tags=["setup"]
candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}

# %% tags=["hide-input"]
patches = {lab.task_name: lab.task.train.inputs} | candidates
plots.show(
    plots.gallery(patches, count=6),
    "Patches of the sounds that we want to classify (top row), and of the candidate outlier sets. "
    "In each patch, time runs to the right, pitch rises upwards, and brighter means louder.",
)

# %% [markdown]
# ### Listen
#
# Here is one sound from each set. Turn the volume down before you play the noise.

# %% tags=["hide-input"]
plots.play({name: lab.waveforms(name, count=1) for name in patches}, lab.task.sound.rate)

# %% [markdown]
# ### A precaution with real recordings
#
# Several clips are often cut from one recording, so they share its microphone and its background
# noise. If some were used for training and others for testing, a network could pass the test by
# recognising the recording. The library's named sets are therefore split by recording or by
# speaker, and never at random. [Split your own sounds](../book/data.md#your-own-data) in the same
# way.

# %% [markdown]
# ## Build it
#
# ### From a waveform to frames
#
# We now make the patch of the first sound that you heard. Its waveform has `sound.rate` values for
# each second.
#
# `torch.stft` cuts it into frames of `sound.window` values, starting a new frame every `sound.hop`
# values, and returns their Fourier transforms $X_t(f)$. It first multiplies each frame by a *Hann
# window*, a smooth bump that fades the frame in and out. A sudden cut would sound like a click, and
# a click contains every frequency.

# %%
import torch

sound = lab.task.sound
wave = torch.from_numpy(lab.waveforms(lab.task_name, count=1)[0])

hann = torch.hann_window(sound.window)
transforms = torch.stft(
    wave, sound.window, hop_length=sound.hop, window=hann, center=False, return_complex=True
)
power = transforms.abs().square()  # frequencies x frames
power /= hann.square().sum()  # so that a longer window does not make a sound louder

# %% [markdown]
# ### The mel scale
#
# The **mel scale** measures pitch roughly as we hear it. It is linear up to 1,000 Hz, which is 15
# mels, and from there every 27 mels multiply the frequency by 6.4. We space the bands' corners
# evenly in mels. They stop at half of `sound.rate`, the highest frequency that the waveform can
# hold.

# %%
import math


def mels_to_hertz(mels):
    return torch.where(mels < 15, 1000 * mels / 15, 1000 * 6.4 ** ((mels - 15) / 27))


def hertz_to_mels(hertz):
    return 15 * hertz / 1000 if hertz < 1000 else 15 + 27 * math.log(hertz / 1000, 6.4)


corners = mels_to_hertz(torch.linspace(0, hertz_to_mels(sound.rate / 2), sound.bands + 2))

# %% [markdown]
# ### The bands
#
# Each band's weight $m_b$ is a triangle on three successive corners. It rises from 0 at the first
# to 1 at the second, and falls back to 0 at the third.

# %%
frequencies = torch.fft.rfftfreq(sound.window, d=1 / sound.rate)  # in Hz, of the rows of `power`

filters = torch.zeros(sound.bands, len(frequencies))
for band in range(sound.bands):
    start, peak, end = corners[band : band + 3]
    rising = (frequencies - start) / (peak - start)
    falling = (end - frequencies) / (end - peak)
    filters[band] = torch.minimum(rising, falling).clamp(min=0)

# %% [markdown]
# ### The patch
#
# The sum over $f$ is now a matrix product. Finally, we map the range from −80 to 30 decibels onto
# $[0, 1]$, the range of an image's pixels. Every sound gets the same mapping, so a quiet sound
# stays quiet.

# %%
QUIETEST = -80
LOUDEST = 30

decibels = 10 * torch.log10(filters @ power)  # S, of bands x frames
patch = ((decibels - QUIETEST) / (LOUDEST - QUIETEST)).clamp(0, 1)

# %% tags=["hide-input"]
seconds = len(wave) / sound.rate
figure, (wave_axes, power_axes, filter_axes, patch_axes) = plots.panels.grid(4, height=2.6)
picture = {"cmap": "magma", "origin": "lower", "aspect": "auto"}

wave_axes.plot(torch.arange(len(wave)) / sound.rate, wave, color="#332288", linewidth=0.3)
wave_axes.set(title="1. The waveform", xlabel="Time (s)", ylabel="Amplitude")

power_decibels = (10 * power.log10()).clamp(QUIETEST)
extent = (0, seconds, 0, sound.rate / 2000)
power_axes.imshow(power_decibels, vmin=QUIETEST, vmax=LOUDEST, extent=extent, **picture)
power_axes.set(title="2. Each frame's power", xlabel="Time (s)", ylabel="Frequency (kHz)")

filter_axes.plot(frequencies / 1000, filters[3::4].T, color="#332288", linewidth=0.8)
filter_axes.set(title="3. Every fourth mel band", xlabel="Frequency (kHz)", ylabel="Weight")

patch_axes.imshow(patch, vmin=0, vmax=1, extent=(0, seconds, 0, sound.bands), **picture)
patch_axes.set(title="4. The log-mel patch", xlabel="Time (s)", ylabel="Mel band")
plots.show(
    figure,
    "From a waveform to a patch. The bands are narrow at low frequencies, so the bottom of the "
    "second panel fills much more of the fourth.",
)

# %% [markdown]
# ### A check against the library
#
# The library takes these steps whenever it loads a sound. To compare its patch with ours, we save
# our waveform as a file, and let `data.load` read it. The rest of the chapter uses the library's
# patches, as the lab loads the sets.

# %%
import tempfile
from pathlib import Path

import soundfile

from oodlib import data

with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "sound.wav")
    soundfile.write(file, wave.numpy(), sound.rate, subtype="FLOAT")
    library_patch = data.load(file, sound=sound).inputs[0, 0]  # one sample, of one channel

# %% tags=["hide-input"]
plots.say(
    f"Over all {patch.numel():,} values, our patch and the library's differ by at most "
    f"{(patch - library_patch).abs().max():.1e}."
)

# %% [markdown]
# ## Run it
#
# ### Which set do the cheap metrics prefer?
#
# Our [vanilla network](../book/glossary.md#vanilla-network), the ordinary classifier, follows the
# small convolutional network of [Salamon and Bello](https://arxiv.org/abs/1608.04363). From here
# on, every call is one that we used for images. We begin by ranking the
# [candidate](../book/glossary.md#candidate) outlier sets by how
# [protective](../book/glossary.md#protective) they are, as in
# [Protection metrics](protection_metrics.ipynb).

# %% tags=["setup"]
from oodlib.experiments import abbasi

reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)
options = {"k": settings.k, "standardize": settings.standardize, "device": settings.device}

# %% tags=["table:protection"]
table = abbasi.protection_table(lab.vanilla(), reference, candidates, **options)
protection = lab.save("protection", table)

# %% tags=["hide-input"]
plots.show(
    plots.bubbles(protection),
    "The more protective sets lie towards the top right: they have a higher coverage ratio (CR) "
    "and softmax-based entropy (SE). A bubble's size, also in brackets, is its coverage distance.",
)

# %% [markdown]
# As for images, we check that the order does not depend on the number of neighbours, $k$. We leave
# out any $k$ above the number of ID sounds.

# %% tags=["table:sensitivity"]
possible_k = [value for value in settings.k_values if value <= len(reference)] or [settings.k]
table = abbasi.sensitivity_table(
    lab.vanilla(), reference, candidates, k_values=possible_k, **options
)
sweep = lab.save("sensitivity", table)

# %% tags=["hide-input"]
plots.table(sweep, "cr", across="k")

# %% [markdown]
# ### Does that set teach a network to reject the others?
#
# We train an [A-CNN](../book/glossary.md#a-cnn), a network with an extra class for "none of these",
# on each candidate. Then we test each one on every [out-of-distribution](../book/glossary.md#ood)
# (OOD) set, and on the task's own [in-distribution](../book/glossary.md#id) (ID) sounds. The saved
# table also has the costly criterion of [Rejection](rejection.ipynb).

# %% tags=["setup"]
from oodlib import training

ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}


def train_on_each(objective):
    return {name: lab.retrain(objective(x, **lab.mix)) for name, x in candidates.items()}


# %% tags=["table:rejection"]
a_cnns = train_on_each(training.Dustbin)

table = abbasi.rejection_table(
    {"": lab.vanilla()} | a_cnns,
    lab.task.validation.inputs,
    lab.task.test,
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)
gaps = abbasi.criterion_table(
    a_cnns,
    lab.task,
    lab.candidates,
    gap_weight=settings.gap_weight,
    train_samples=settings.test_samples,
    device=settings.device,
)
rejection = lab.save("rejection", [table, gaps])

# %% tags=["hide-input"]
plots.show(
    plots.matrix(rejection, "ood_rejection"),
    "The share of each set (column) that each A-CNN (row) rejects. Do the darkest rows belong to "
    "the sets that the bubble chart prefers?",
)

# %% [markdown]
# The table's first column is the paper's average over every set but noise. The second is the fair
# comparison: it leaves out the network's own training set, and holds every network to a
# [true positive rate](../book/glossary.md#tpr) (TPR) of 95%.

# %% tags=["hide-input"]
rates = ["mean_ood_rejection", "unseen_matched_rejection", "rejection", "accuracy"]
plots.table(rejection, rates)

# %% [markdown]
# ### Does the choice matter for calibrated networks?
#
# A [calibrated network](../book/glossary.md#calibrated-network) learns to be unsure about its
# outliers instead. We judge it on unseen sets by the [FPR](../book/glossary.md#fpr), the share of
# OOD sounds that it accepts, and by the [AUROC](../book/glossary.md#auroc), the chance that it is
# less sure of an OOD sound than of an ID one.

# %% tags=["table:calibration"]
table = abbasi.calibration_table(
    {"": lab.vanilla()} | train_on_each(training.Uniform),
    lab.task.test,
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)
calibration = lab.save("calibration", table)

# %% tags=["hide-input"]
detection = ["unseen_fpr", "unseen_auroc", "accuracy"]
plots.table(calibration, detection)

# %% [markdown]
# In the demo, the varied sound effects train by far the best detector. A narrow set helps much
# less, if at all: it teaches the network to doubt one kind of sound, and can leave it worse than
# the vanilla network at the others.

# %% tags=["remove-input"]
aurocs = calibration.query("metric == 'unseen_auroc'").set_index("outliers")["value"]
below_chance = " and ".join(f"“{plots.title(name)}”" for name in aurocs.index[aurocs < 0.5])
if below_chance:
    plots.say(
        f"In this run, the AUROC beside {below_chance} is below 50%, which is worse than a coin "
        "toss. Such a network is more confident on the unseen sounds than on its own classes. As "
        "in Two moons, nothing in its loss forbids that: it is taught to doubt only the outliers "
        "that it trains on, and sounds unlike those can lie deep inside a class's region."
    )

# %% [markdown] tags=["no-slide"]
# None of these functions knows that its inputs are sounds. Their sources are in
# [Protection metrics](protection_metrics.ipynb), [Rejection](rejection.ipynb) and
# [Calibrated networks](calibrated_networks.ipynb).

# %% [markdown]
# ## Against the paper
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) classify the street sounds of UrbanSound8K.
# Their candidates are everyday sounds (ESC-50), the background sounds of places (TUT), spoken words
# (Speech Commands) and white noise.
#
# UrbanSound8K comes in ten parts, called *folds*. Our [recorded](../book/glossary.md#record) runs
# train on [about a quarter of it](../book/data.md#stand-ins-and-the-data-behind-our-results), at 16
# kHz, and divide the tenth fold between validation and test. Like the paper, they train each A-CNN
# from scratch. We have no copy of TUT, so it is missing from our results.

# %% tags=["hide-input"]
recorded = experiments.against_paper("protection", study="sound", strongest=True)
plots.describe_records(recorded)
plots.show(plots.bubbles(recorded), "The sound panel of Fig. 2 beside the recorded runs.")

# %% [markdown]
# ### The A-CNNs
#
# We read the paper's matrix off the bar charts of its Fig. 4. Its averages come from its Table 1,
# and a dash marks a value that it does not give, or that a network without a dustbin cannot have.

# %% tags=["hide-input"]
recorded = experiments.against_paper("rejection", study="sound", strongest=True)
plots.show(plots.matrix(recorded, "ood_rejection"), "Fig. 4 of the paper beside the recorded runs.")

# %% tags=["hide-input"]
plots.table(recorded, rates)

# %% [markdown]
# ### The calibrated networks
#
# Here the paper's rows come from its Table 2.

# %% tags=["hide-input"]
plots.table(experiments.against_paper("calibration", study="sound", strongest=True), detection)

# %% [markdown]
# ## What held
#
# **Our sets fall in the paper's order, but they are too few to test the metrics.** Only two are not
# noise, so most of the verdicts below are inconclusive. The metrics put ESC-50 first, speech after
# it and noise last. The A-CNNs follow that order: only the one trained on ESC-50 rejects much of
# another set, and the one trained on noise rejects nothing but noise. Whether the first also
# rejects white noise is luck: it rejects all of it with two seeds, and none with the third.
#
# **The protection costs more than in the paper.** The A-CNN of ESC-50 also turns away many ID
# sounds, and so loses far more accuracy than the paper's 4 points. Our networks have heard few
# recordings, so street sounds from a new fold may be nearly as strange to them as the outliers are.
#
# Among the calibrated networks, ESC-50 and speech both help, and noise does not.

# %% tags=["remove-input"]
plots.claims([finding for finding in experiments.verdicts() if finding.task == "urbansound8k"])

# %% [markdown]
# ## Break it
#
# A network takes any shortcut that it is offered. Speech Commands, one of the paper's outlier sets,
# was recorded at 16 kHz, so it is silent above 8 kHz. Street sounds recorded at higher rates are
# not, and a network could tell the two apart by that alone.
#
# We can set the same trap in this page's own run. We muffle the outliers by silencing the top
# quarter of their bands, and train an A-CNN on the result.

# %%
from oodlib import models


def muffled(x):
    x = x.clone()
    x[:, :, sound.bands * 3 // 4 :] = 0
    return x


def rejected(network, x):
    predictions = models.logits(network, x, device=settings.device).argmax(1)
    return (predictions == len(reference.classes)).double().mean()


first = next(iter(candidates))
trapped = lab.retrain(training.Dustbin(muffled(candidates[first]), **lab.mix))

on_muffled_outliers = rejected(trapped, muffled(ood_sets[first]))
on_real_outliers = rejected(trapped, ood_sets[first])
on_muffled_id = rejected(trapped, muffled(lab.task.test.inputs))

# %% tags=["hide-input"]
plots.say(f"Muffled outliers: {on_muffled_outliers:.0%} rejected.")
plots.say(f"The same outliers as they really are: {on_real_outliers:.0%} rejected.")
plots.say(f"Muffled ID sounds: {on_muffled_id:.0%} rejected.")

# %% [markdown]
# Only the first of those numbers would appear in a table of results. The other two show whether the
# network has learnt what the outliers are, or only that they are muffled. To remove this shortcut,
# the library by default brings every sound to 16 kHz before it does anything else.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Mirroring a photograph usually keeps its class, so mirrored copies are
# often used in training. Suppose that we mirror a patch from left to right, or turn it upside down.
# What does each do to the sound, and to the accuracy?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
id_test = lab.task.test
versions = {
    "Unchanged": id_test.inputs,
    "Mirrored": id_test.inputs.flip(3),
    "Upside down": id_test.inputs.flip(2),
}
for label, x in versions.items():
    correct = models.logits(lab.vanilla(), x, device=settings.device).argmax(1) == id_test.labels
    plots.say(f"{label}: {correct.float().mean():.0%} correct.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says what each axis of a patch stands for.
# - It considers which sounds would be the same after each change, and which would not.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# Mirroring plays the sound backwards. A steady tone survives that, but a note that is struck and
# dies away becomes one that swells. Turning the patch upside down swaps low pitches for high ones,
# which makes a different sound altogether. The two axes mean different things, so what is harmless
# for a photograph need not be harmless for a patch.
#
# </details>

# %% [markdown]
# **2. Predict, then run.** Silence is certainly not one of the classes. What will the vanilla
# network say about a silent patch? Will the A-CNNs reject it?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
silence = torch.zeros(1, 1, sound.bands, sound.frames)
confidence, guess = models.logits(lab.vanilla(), silence, device=settings.device).softmax(1).max(1)
plots.say(
    f"The vanilla network says “{reference.classes[guess]}”, with a confidence of "
    f"{confidence.item():.0%}."
)
for name, a_cnn in a_cnns.items():
    verdict = "rejects" if rejected(a_cnn, silence) else "accepts"
    plots.say(f"The A-CNN trained on {plots.title(name)} {verdict} it.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which answers each kind of network is able to give.
# - It looks in the gallery for training sounds, of either kind, that resemble silence.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# The vanilla network has to name a class. Its confidence may be high or low, because its training
# said nothing about silence. An A-CNN can reject silence, but no part of its training asks it to.
# An input that is obviously OOD to us is only one more unseen set to the network. If you expect
# silence, put it among the outliers.
#
# </details>

# %% [markdown]
# **3. Write the code.** Objects in a picture hide each other, but sounds add up. For two unrelated
# sounds it is their *powers* that add, and not their decibels. Make the patch of two sounds that
# play at once. Replace each `...`, and run the check. How loud must an outlier be before it gets an
# ID sound rejected?


# %% tags=["stub"]
def together(patch, other):
    """The patch of two sounds at once. All three have one shape, and values from 0 to 1."""
    span = LOUDEST - QUIETEST
    decibels = QUIETEST + span * torch.stack([patch, other])
    powers = ...  # 1. undo the 10 log10
    total_decibels = ...  # 2. add the two sounds' powers, and go back to decibels
    return ...  # 3. map those to [0, 1] as we did for our patch, and clamp


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_together(together):
    # Twice the power is 3.01 decibels more, which is 0.0274 of the range.
    exercises.expect(
        together(torch.tensor([0.5, 0.8, 1.0]), torch.tensor([0.5, 0.2, 1.0])),
        [0.5274, 0.8, 1.0],
        "two equal sounds, a loud one with a faint one, and two at the top of the range",
        mistakes={
            "That is the mean of the powers. Take their sum.": [0.5, 0.7726, 1.0],
            "Decibels are 10 log10 of a power; 20 is for an amplitude.": [0.5547, 0.8, 1.0],
            "The last value is above 1. Clamp the result.": [0.5274, 0.8, 1.0274],
            "That adds the decibels. Add the powers.": [0.2727, 0.2727, 1.0],
            "Use `torch.log10`, and not the natural logarithm.": [0.267, 0.8947, 1.0],
        },
    )
    exercises.expect(
        together(torch.full((2, 3), 0.1), torch.full((2, 3), 0.7)),
        [[0.7] * 3] * 2,
        "patches of two bands and three frames, of which the second is far louder",
    )


check_together(together)


# %% tags=["solution", "hide-cell"]
def together(patch, other):
    span = LOUDEST - QUIETEST
    decibels = QUIETEST + span * torch.stack([patch, other])
    powers = 10 ** (decibels / 10)
    total_decibels = 10 * torch.log10(powers.sum(0))
    return ((total_decibels - QUIETEST) / span).clamp(0, 1)


check_together.require(together)

# %% tags=["result", "hide-output"]
if check_together.passed:
    count = min(len(id_test), len(ood_sets[first]), 100)
    id_sounds = id_test.inputs[:count]
    plots.say(f"ID sounds alone: {rejected(a_cnns[first], id_sounds):.0%} rejected.")
    for gain in [-40, -20, 0]:  # in decibels
        background = ood_sets[first][:count] + gain / (LOUDEST - QUIETEST)
        share = rejected(a_cnns[first], together(id_sounds, background.clamp(min=0)))
        plots.say(f"With {plots.title(first)} added at a gain of {gain} dB: {share:.0%} rejected.")

# %% [markdown]
# **4. An open question.** A classifier of street sounds hears a siren, which is one of its classes,
# behind a conversation, which is not. Is that input ID or OOD? How would you build a test set for
# your answer?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It ties the answer to what the system is for, and to the cost of each mistake.
# - It says how the label depends on the loudness of the two sounds.
# - It keeps the test's recordings out of training, and makes sure that mixing is not itself a
#   shortcut.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** What had to change in the protection metrics to make them work on sounds?
#
# <details><summary>A. Nothing</summary>
#
# **Yes.** They need only a classifier's features and its predicted classes, whatever its inputs
# are. Only the loading of the data and the network are new.
#
# </details>
# <details><summary>B. Distances are measured in decibels</summary>
#
# **No.** Distances are measured between the network's features, as they were for images, and not
# between patches.
#
# </details>
# <details><summary>C. Neighbours are found frame by frame</summary>
#
# **No.** The network gives one vector of features for a whole patch, so each sound is one point.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** You cut ten clips from each of 100 recordings, and split the 1,000 clips at random into
# training and test data. What goes wrong?
#
# <details><summary>A. Nothing, since no clip is in both splits</summary>
#
# **No.** Clips of one recording are nearly copies of each other, as they share a source, a
# microphone and a background.
#
# </details>
# <details><summary>B. The test accuracy comes out too low</summary>
#
# **No.** The test clips are unusually like the training clips, which makes the test easier and not
# harder.
#
# </details>
# <details><summary>C. The test accuracy comes out too high</summary>
#
# **Yes.** The network can recognise a recording instead of a class. Keep all the clips of each
# recording on one side of the split.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** All your outliers were recorded by telephone, and all your ID sounds in a studio. An A-CNN
# rejects every held-out outlier. Which test would best reveal a shortcut?
#
# <details><summary>A. Testing on more outliers from the same telephone</summary>
#
# **No.** They share the telephone's sound, so a network that listens only for that would reject
# them all too.
#
# </details>
# <details><summary>B. Playing ID sounds through the telephone</summary>
#
# **Yes.** That changes the recording and keeps the content. If they are rejected, the network has
# learnt the telephone.
#
# </details>
# <details><summary>C. Training again with another seed</summary>
#
# **No.** The shortcut is in the data, so every seed is likely to find it.
#
# </details>
