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
# **Is a protective outlier set an idea about pictures, or about classifiers?**
#
# In this chapter you will turn sounds into something that a CNN can read, and repeat the last
# chapters on them with the same code. It assumes [Rejection](rejection.ipynb) and
# [Calibrated networks](calibrated_networks.ipynb).
#
# The `demo` profile **synthesises all its sounds**: they are toys, made from sine waves and noise.
# The recorded runs further down use real recordings.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
test_sets = None  # further OOD sets, never trained on
network = None  # a name or module:Class with options, as "audio-cnn width=8"
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each network from the vanilla one
outlier_weight = None  # the outliers' weight in the loss
k = None  # neighbours of each outlier

# %% tags=["hide-input", "setup"]
from matplotlib.figure import Figure

from oodlib import experiments, plots

lab = experiments.configure(
    "sound",
    profile=profile,
    task=task,
    outliers=outliers,
    test_sets=test_sets,
    network=network,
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
candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}

# %% tags=["hide-input"]
patches = {lab.task_name: lab.task.train.inputs} | candidates
plots.show(
    plots.gallery(patches, count=6),
    "The ID sounds (top) and the candidates. In each patch time runs to the right and pitch "
    "upwards, and brighter is louder.",
)

# %% [markdown]
# Here is one sound from each set. Turn the volume down before you play the noise.

# %% tags=["hide-input"]
plots.play({name: lab.waveforms(name, count=1) for name in patches}, lab.task.sound.rate)

# %% [markdown]
# Real data needs one more precaution. Several clips are often cut from one recording, and share
# its microphone and its background. If they fell on both sides of a split, a network could pass
# the test by recognising the recording. So the named sets are split by recording or by speaker,
# never at random. For sounds of your own, make `train/` and `test/` folders in the same way.
#
# ## Build it
#
# We turn the ID sound that you have just heard into its patch. It starts as a *waveform*: the air
# pressure, measured `sound.rate` times a second.
#
# `torch.stft` cuts it into frames of `sound.window` samples, one every `sound.hop` samples, and
# gives their Fourier transforms $X_t(f)$. It first multiplies each frame by a *Hann window*, which
# fades it in and out: a sudden cut would sound like a click, and a click holds every frequency.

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
# Next come the bands. The **mel scale** measures pitch roughly as we hear it. It is linear up to
# 1,000 Hz, which is 15 mels, and from there every 27 mels multiply the frequency by 6.4. We space
# the bands evenly in mels, up to the highest frequency that the samples can hold: half their rate.

# %%
import math


def mels_to_hertz(mels):
    return torch.where(mels < 15, 1000 * mels / 15, 1000 * 6.4 ** ((mels - 15) / 27))


def hertz_to_mels(hertz):
    return 15 * hertz / 1000 if hertz < 1000 else 15 + 27 * math.log(hertz / 1000, 6.4)


corners = mels_to_hertz(torch.linspace(0, hertz_to_mels(sound.rate / 2), sound.bands + 2))

# %% [markdown]
# Each weight $m_b$ is a triangle on three successive corners. It rises from 0 to 1 between the
# first two, and falls back to 0 at the third.

# %%
frequencies = torch.fft.rfftfreq(sound.window, d=1 / sound.rate)  # in Hz, of the rows of `power`

filters = torch.zeros(sound.bands, len(frequencies))
for band in range(sound.bands):
    start, peak, end = corners[band : band + 3]
    rising = (frequencies - start) / (peak - start)
    falling = (end - frequencies) / (end - peak)
    filters[band] = torch.minimum(rising, falling).clamp(min=0)

# %% [markdown]
# The sum over $f$ is now a matrix product. Last, we map the range from −80 to 30 decibels to
# $[0, 1]$. It is the same range for every sound, so that a quiet one stays quiet.

# %%
QUIETEST = -80
LOUDEST = 30

decibels = 10 * torch.log10(filters @ power)  # S, of bands x frames
patch = ((decibels - QUIETEST) / (LOUDEST - QUIETEST)).clamp(0, 1)

# %% tags=["hide-input"]
seconds = len(wave) / sound.rate
top_kilohertz = sound.rate / 2000
figure = Figure(figsize=(7.6, 5.2), layout="constrained")
wave_axes, power_axes, filter_axes, patch_axes = figure.subplots(2, 2).flat
picture = {"cmap": "magma", "origin": "lower", "aspect": "auto"}

wave_axes.plot(torch.arange(len(wave)) / sound.rate, wave, color="#332288", linewidth=0.3)
wave_axes.set(title="1. The waveform", xlabel="Time (s)", ylabel="Amplitude", xlim=(0, seconds))

power_decibels = (10 * power.log10()).clamp(QUIETEST, LOUDEST)
extent = (0, seconds, 0, top_kilohertz)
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
# The library does all this whenever it loads a sound. To check, we save our waveform as a file,
# and have `data.load` read it.

# %%
import tempfile
from pathlib import Path

import soundfile

from oodlib import data

with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "sound.wav")
    soundfile.write(file, wave.numpy(), sound.rate, subtype="FLOAT")
    library_patch = data.load(file, sound=sound).inputs[0, 0]  # one sample, of one channel

torch.testing.assert_close(patch, library_patch, rtol=0, atol=1e-3)

# %% tags=["hide-input"]
plots.say(
    f"Our patch has a mean of {patch.mean():.5f}, and the library's of {library_patch.mean():.5f}. "
    f"None of their {patch.numel():,} values differs by more than "
    f"{(patch - library_patch).abs().max():.1e}."
)

# %% [markdown]
# ## Run it
#
# The network is the small CNN of [Salamon and Bello](https://arxiv.org/abs/1608.04363). The calls
# are those that we used for images. First, which set do the cheap metrics prefer?

# %%
from oodlib.experiments import abbasi

vanilla = lab.vanilla()
protection = abbasi.protection_table(
    vanilla,
    lab.task.train.draw(settings.reference_samples, seed=settings.seed),
    candidates,
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)

# %% tags=["hide-input"]
plots.show(
    plots.bubbles(lab.labelled(protection)),
    "More protective sets lie towards the top right. A bubble's size is its CD, in brackets.",
)

# %% [markdown]
# Does an A-CNN trained on the most protective set reject the others?

# %%
from oodlib import training

a_cnns = {}
for name, splits in lab.candidates.items():
    a_cnns[name] = lab.retrain(training.Dustbin(splits.train, **lab.mix))

ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}
rejection = abbasi.rejection_table(
    {"": vanilla} | a_cnns,
    lab.task.validation.inputs,
    lab.task.test,
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(lab.labelled(rejection), "ood_rejection"),
    "Each row is one A-CNN. Compare the order of the rows with the bubble chart.",
)
rates = ["accuracy", "rejection", "error", "mean_ood_rejection", "unseen_matched_rejection"]
plots.table(lab.labelled(rejection), rates)

# %% [markdown]
# Nothing in that function knows that these are sounds. You can paste it into a cell and change it.

# %% tags=["source", "remove-input"]
plots.source(abbasi.rejection_table)

# %% [markdown]
# And does the choice matter for calibrated networks? As in the paper, this table reads its FPR off
# the ROC curve of the test data.

# %%
calibrated = {}
for name, splits in lab.candidates.items():
    calibrated[name] = lab.retrain(training.Uniform(splits.train, **lab.mix))

calibration = abbasi.calibration_table(
    {"": vanilla} | calibrated,
    lab.task.test,
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)

# %% tags=["hide-input"]
detection = ["accuracy", "unseen_auroc", "unseen_fpr"]
plots.table(lab.labelled(calibration), detection)

# %% tags=["remove-input"]
aurocs = calibration.query("metric == 'unseen_auroc'")["value"]
below_chance = (aurocs < 0.5).sum()
if below_chance:
    plots.say(
        f"In this run, the AUROC of {below_chance} of the {len(aurocs)} networks is below 50%, "
        "which is worse than a coin toss. Such a network is more confident on the unseen sounds "
        "than on its own classes. As in Two moons, nothing in its loss forbids that: it is taught "
        "to doubt only the outliers that it trains on, and sounds unlike those can lie deep "
        "inside a class's region."
    )

# %% [markdown]
# Here are the sources of the other two functions, `protection_table` and `calibration_table`, to
# paste and change in the same way.

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.protection_table)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.calibration_table)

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
# recordings, so street sounds from a new fold may be nearly as strange to it as the outliers.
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
from oodlib import models


def muffled(x):
    x = x.clone()
    x[:, :, sound.bands * 3 // 4 :] = 0
    return x


def rejected(network, x):
    predictions = models.logits(network, x, device=settings.device).argmax(1)
    return (predictions == len(lab.task.train.classes)).double().mean()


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
# Only the first of those numbers would appear in a results table. To close this door, our
# `laptop` profile brings every sound to one rate before anything else.
#
# ## Exercises
#
# **1. Predict, then run.** Mirroring a photograph keeps its class. Mirror the spectrograms, which
# plays each sound backwards. What happens to the accuracy?

# %% tags=["hide-cell", "solution"]
id_test = lab.task.test
versions = {
    "Forwards": id_test.inputs,
    "Backwards": id_test.inputs.flip(3),
    "Upside down": id_test.inputs.flip(2),
}
for label, x in versions.items():
    correct = models.logits(vanilla, x, device=settings.device).argmax(1) == id_test.labels
    plots.say(f"{label}: {correct.float().mean():.0%} correct.")
plots.say("The two axes mean different things, so an image's augmentations do not carry over.")

# %% [markdown]
# **2. Change the code.** Silence is certainly not one of the classes. Make a silent patch, and
# see whether the vanilla network and an A-CNN know that.

# %% tags=["hide-cell", "solution"]
silence = torch.zeros(1, 1, sound.bands, sound.frames)
confidence, guess = models.logits(vanilla, silence, device=settings.device).softmax(1).max(1)
plots.say(f"Vanilla: {lab.task.train.classes[guess]}, with confidence {confidence.item():.0%}.")
verdict = "rejects" if rejected(a_cnns[first], silence) else "accepts"
plots.say(f"The A-CNN trained on {first} {verdict} it.")

# %% [markdown]
# **3. An open question.** Objects in a picture hide each other, but sounds add up. Is a siren
# heard behind a conversation ID or OOD? How would you build a test set for your answer?
