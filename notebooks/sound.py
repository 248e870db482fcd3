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
# We turn sounds into pictures, and repeat the experiments of [Rejection](rejection.ipynb) and
# [Calibrated networks](calibrated_networks.ipynb) with the same code.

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
# ## The answer

# %% tags=["hide-input"]
recorded = {
    name: experiments.against_paper(name, study="sound")
    for name in ["protection", "rejection", "calibration"]
}
shared = recorded["rejection"].query("outliers != 'tut' and ood_set != 'tut'")
plots.show(
    plots.matrix(shared.assign(task=""), "ood_rejection"),
    "Classifiers of the street sounds in UrbanSound8K, each taught to reject one outlier set "
    "(row), and tested on every set (column). The paper's values are read off its Fig. 4, less "
    "one set that we lack. Ours are means over seeds.",
)

ours = recorded["rejection"].query("source.str.startswith('Ours')")
means = ours.groupby(["metric", "outliers", "ood_set"])["value"].mean()
crossed = means["ood_rejection"]
plots.say(
    "The choice matters for sounds too: a network taught with the everyday sounds of ESC-50 also "
    f"rejects {crossed['esc50', 'speech-commands']:.0%} of spoken words, while one taught with "
    f"words rejects {crossed['speech-commands', 'esc50']:.0%} of ESC-50. The first pays by "
    f"rejecting {means['rejection', 'esc50', '']:.0%} of the street sounds, and we have too few "
    "sets to test whether the paper's metrics foretell the winner."
)

# %% [markdown]
# Our records come from [reduced copies](../book/data.md#stand-ins-and-the-data-behind-our-results)
# of the sets, with about a quarter of UrbanSound8K. The command below uses the official
# files, so **your records will stand beside ours, and cannot equal them**. It can train for hours.
#
# ```sh
# oodlib reproduce --profile thorough --only sound --seeds 3
# ```
#
# ## The idea
#
# A microphone gives a *waveform*: the air pressure, measured thousands of times a second. We cut it
# into short, overlapping *frames*, and a Fourier transform gives $X_t(f)$, the content of frame $t$
# at frequency $f$. The ear tells low notes apart more finely than high ones, so we gather the
# frequencies into **mel bands**, in which band $b$ gives $f$ the weight $m_b(f)$. The ear also
# hears ratios of power, so we take a logarithm, which gives *decibels*:
#
# $$S_{b,t} = 10 \log_{10} \sum_f m_b(f) \, \lvert X_t(f) \rvert^2 .$$
#
# This **log-mel spectrogram** is a picture with one channel. We call that of three seconds a
# *patch*. From here on the page runs live, and the demo **synthesises all its sounds** from sine
# waves and noise. Turn the volume down before you play them.

# %% tags=["hide-input", "setup"]
candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}

# %% tags=["hide-input"]
patches = {lab.task_name: lab.task.train.inputs} | candidates
plots.show(
    plots.gallery(patches, count=6),
    "Patches of the task's own sounds, and of each candidate outlier set. Time runs to the right, "
    "pitch rises upwards, and brighter means louder.",
)
plots.play({name: lab.waveforms(name, count=1) for name in patches}, lab.task.sound.rate)

# %% [markdown]
# ## Build it
#
# We make the patch of the first sound. `torch.stft` cuts it into frames and transforms them. It
# first fades each frame in and out with a *Hann window*: a sudden cut would be a click, which
# contains every frequency.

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
# The **mel scale** is linear up to 1,000 Hz, which is 15 mels. From there, every 27 mels multiply
# the frequency by 6.4. Each band is a triangle on three successive corners, which are evenly spaced
# in mels, up to the highest frequency that the waveform can hold.

# %%
import math


def mels_to_hertz(mels):
    return torch.where(mels < 15, 1000 * mels / 15, 1000 * 6.4 ** ((mels - 15) / 27))


def hertz_to_mels(hertz):
    return 15 * hertz / 1000 if hertz < 1000 else 15 + 27 * math.log(hertz / 1000, 6.4)


corners = mels_to_hertz(torch.linspace(0, hertz_to_mels(sound.rate / 2), sound.bands + 2))
frequencies = torch.fft.rfftfreq(sound.window, d=1 / sound.rate)  # in Hz, of the rows of `power`

filters = torch.zeros(sound.bands, len(frequencies))
for band in range(sound.bands):
    start, peak, end = corners[band : band + 3]
    rising = (frequencies - start) / (peak - start)
    falling = (end - frequencies) / (end - peak)
    filters[band] = torch.minimum(rising, falling).clamp(min=0)

# %% [markdown]
# The sum over $f$ is now a matrix product. One fixed range of decibels maps onto $[0, 1]$, the
# range of an image's pixels, so a quiet sound stays quiet.

# %%
QUIETEST = -80
LOUDEST = 30

decibels = 10 * torch.log10(filters @ power)  # S, of bands x frames
patch = ((decibels - QUIETEST) / (LOUDEST - QUIETEST)).clamp(0, 1)

# %% tags=["hide-input"]
seconds = len(wave) / sound.rate
figure, (wave_axes, power_axes, filter_axes, patch_axes) = plots.panels.grid(4, height=2.2)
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

# %% tags=["hide-input"]
import tempfile
from pathlib import Path

import soundfile

from oodlib import data

with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "sound.wav")
    soundfile.write(file, wave.numpy(), sound.rate, subtype="FLOAT")
    library_patch = data.load(file, sound=sound).inputs[0, 0]  # one sample, of one channel

plots.say(
    f"Over all {patch.numel():,} values, our patch and the library's differ by at most "
    f"{(patch - library_patch).abs().max():.1e}. The rest of the page uses the library's."
)

# %% [markdown]
# ## Run it
#
# The network follows the small CNN of [Salamon and Bello](https://arxiv.org/abs/1608.04363), and no
# call below knows that its inputs are sounds. We rank the candidates by
# [P](../book/glossary.md#protection-score). Then we train an [A-CNN](../book/glossary.md#a-cnn) and
# a [calibrated network](../book/glossary.md#calibrated-network) on each, and test them on the
# others.

# %% tags=["setup"]
from oodlib import training
from oodlib.experiments import abbasi

reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}
options = {"k": settings.k, "standardize": settings.standardize, "device": settings.device}


def train_on_each(objective):
    return {name: lab.retrain(objective(x, **lab.mix)) for name, x in candidates.items()}


# %% tags=["table:protection"]
table = abbasi.protection_table(lab.vanilla(), reference, candidates, **options)
protection = lab.save("protection", table)

# %% tags=["hide-input", "table:sensitivity"]
possible_k = [value for value in settings.k_values if value <= len(reference)] or [settings.k]
table = abbasi.sensitivity_table(
    lab.vanilla(), reference, candidates, k_values=possible_k, **options
)
sweep = lab.save("sensitivity", table)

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

# %% tags=["hide-input", "table:calibration"]
table = abbasi.calibration_table(
    {"": lab.vanilla()} | train_on_each(training.Uniform),
    lab.task.test,
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)
calibration = lab.save("calibration", table)

# %% tags=["hide-input"]
import pandas as pd

columns = ["protectiveness", "unseen_matched_rejection", "unseen_fpr", "unseen_auroc"]
plots.table(pd.concat([protection, rejection, calibration]), columns)

# %% tags=["remove-input"]
aurocs = calibration.query("metric == 'unseen_auroc'").set_index("outliers")["value"]
below_chance = " and ".join(f"“{plots.title(name)}”" for name in aurocs.index[aurocs < 0.5])
if below_chance:
    plots.say(
        f"The AUROC beside {below_chance} is worse than a coin toss. As in Two moons, nothing in "
        "the loss forbids that: a network is taught to doubt only the outliers that it trains on."
    )

# %% [markdown]
# The rejection is the A-CNN's, and the FPR and the AUROC are the calibrated network's. Does
# the set with the highest P lead in all three?
#
# ## What held
#
# Back to the recorded runs. [Abbasi et al.](https://arxiv.org/abs/1910.08650) classify
# UrbanSound8K, and their candidates are ESC-50, the backgrounds of places (TUT, which we lack),
# Speech Commands and white noise. Like them, we train each A-CNN from scratch. Clips of one
# recording share its microphone and its background, so the sets are split by recording or by
# speaker. [Split your own sounds](../book/data.md#your-own-data) in the same way.
#
# **Noise behaves as the paper says, but protection costs more accuracy than it reports. Whether the
# metrics carry over to sound is inconclusive.** They put our sets in the paper's order, but only
# two of those are not noise.

# %% tags=["remove-input"]
plots.claims([finding for finding in experiments.verdicts() if finding.task == "urbansound8k"])

# %% tags=["hide-input"]
lost = 100 * (means["accuracy", "", ""] - means["accuracy", "esc50", ""])
on_noise = ours.query(
    "metric == 'ood_rejection' and outliers == 'esc50' and ood_set == 'white-noise'"
)
calibrated = recorded["calibration"].query(
    "source.str.startswith('Ours') and metric == 'unseen_fpr'"
)
fprs = calibrated.groupby("outliers")["value"].mean()
plots.say(
    f"The A-CNN of ESC-50 loses {lost:.0f} points of accuracy, perhaps because our networks have "
    f"heard few recordings. It rejects {on_noise['value'].min():.0%} of white noise on one seed, "
    f"and {on_noise['value'].max():.0%} on another. Among the calibrated networks the paper's best "
    f"set is not ours: the FPR on unseen sets is {fprs['speech-commands']:.0%} with speech, "
    f"{fprs['esc50']:.0%} with ESC-50 and {fprs['']:.0%} with no outliers. The full tables are "
    "folded below.",
    origin="Recorded",
)

# %% tags=["table", "remove-input", "hide-output"]
from IPython.display import display

rates = ["mean_ood_rejection", "unseen_matched_rejection", "rejection", "accuracy"]
display(plots.table(recorded["protection"], ["se", "cr", "cd"]))
display(plots.table(recorded["rejection"], rates))
display(plots.table(recorded["calibration"], ["unseen_fpr", "unseen_auroc", "accuracy"]))

# %% [markdown]
# ## Break it
#
# A network takes any shortcut that it is offered. Speech Commands was recorded at 16 kHz, so it is
# silent above 8 kHz, and many street sounds are not. We set the same trap in the demo: we silence
# the top quarter of the outliers' bands, and train an A-CNN on the result.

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
plots.say(
    f"It rejects {on_muffled_outliers:.0%} of muffled outliers, {on_real_outliers:.0%} of the same "
    f"outliers as they really are, and {on_muffled_id:.0%} of muffled ID sounds."
)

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
# **1.** What had to change in the protection metrics to compute them for sounds?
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
