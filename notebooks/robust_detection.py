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
# # Robust and still detecting
#
# **In the second paper, every system that resists the attack is poor at ordinary detection. Is that
# a law, or did it just not try the right system?**
#
# In this chapter you will build systems that aim to do both jobs, and put them all on one chart.
# Then you will try hard to break the best of them. It assumes
# [The robustness trade-off](robustness_tradeoff.ipynb). Nothing here is in either paper.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
attack_sets = None  # those of them to attack
outliers = None  # the sets to train on
systems = None  # which of the eight systems to compare, by name
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
epsilon = None  # the budget, of the attack and of the training; 8/255 works too
steps = None  # of the standard attack, at each λ
restarts = None  # of the longer attack
queries = None  # of the gradient-free attack

# %% tags=["hide-input", "setup"]
from IPython.display import display

from oodlib import experiments, plots
from oodlib.plots.vocabulary import title

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    test_sets=test_sets,
    attack_sets=attack_sets,
    outliers=outliers,
    systems=systems,
    network=network,
    resize=resize,
    seed=seed,
    device=device,
    epochs=epochs,
    epsilon=epsilon,
    steps=steps,
    restarts=restarts,
    queries=queries,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# ### Two numbers for each system
#
# A **system** is a [detector](../book/glossary.md#detector) in front of a classifier. We judge it
# by two numbers, and want both to be low. Its clean [FPR](../book/glossary.md#fpr) is the share of
# untouched OOD images that it accepts. Its [OW-TSR](../book/glossary.md#ow-tsr) is the share that
# an attacker can get accepted as a class of their choosing.

# %% tags=["hide-input"]
AIM = (0.45, 0.20)
recorded = experiments.against_paper("frontier", study="hardened")
plots.show(
    plots.frontier(recorded[recorded["source"] == "Paper"], aim=AIM),
    "The paper's systems with a robust classifier, from its Tables 1, 4 and 5, as means over its "
    "three sets of photographs. None comes near the shaded corner.",
)

# %% [markdown]
# Our aim is that corner: a clean FPR of at most 45%, and an OW-TSR of at most 20%. A system could
# get there by rejecting everything, so we add two conditions. Its threshold must accept 95% of the
# ID images. And at least 72% of all ID images must be both accepted and classified rightly.

# %% [markdown]
# ### Three things to try
#
# **Divide the work.** The paper's detectors read the robust network, which has learnt to ignore
# faint patterns. Let a natural network do the detecting, and a robust one the classifying. The
# attacker must then fool both with one image.
#
# **Attack the outliers.** The paper's adversarial training attacks only ID images. But the attack
# that we fear starts from an OOD image, so the network should meet attacked outliers in training.
#
# **Mine the outliers.** Most outliers are soon easy to reject, and then teach nothing.
# [Outlier mining](../book/glossary.md#outlier-mining) draws more than it needs, and trains on those
# that come closest to passing for ID. It comes from ATOM
# ([Chen et al.](https://arxiv.org/abs/2006.15207)), which combines it with attacked outliers and a
# [dustbin](../book/glossary.md#dustbin).

# %% [markdown]
# ## Build it
#
# ### A natural detector in front of a robust classifier
#
# We have met both networks before. One is trained with Outlier Exposure, and the other
# adversarially. Nothing says that a detector has to read the classifier that stands behind it.

# %%
import torch

from oodlib import detectors, models, training
from oodlib.experiments import beyond

exposed = experiments.hardened_system(lab, "exposed").classifier
robust = experiments.hardened_system(lab, "robust").classifier

front = detectors.MaxSoftmax(exposed, device=settings.device)
front.calibrate(lab.task.validation.inputs, tpr=0.95)
divided = detectors.System(detector=front, classifier=robust)

# %% tags=["hide-input"]
to_attack = {name: samples.inputs for name, samples in lab.attack_sets.items()}
first_set, first_inputs = next(iter(to_attack.items()))
alone = experiments.hardened_system(lab, "robust").detector
plots.say(
    f"Of {title(first_set)}, the robust network's own confidence accepts "
    f"{alone.accepts(first_inputs).float().mean():.0%}. The natural detector accepts "
    f"{divided.detector.accepts(first_inputs).float().mean():.0%}."
)

# %% [markdown]
# ### Mining
#
# We sort a batch of outliers by the network's confidence, and keep a quarter of them from near the
# top. We skip the very top, because a large set of outliers may hold a few images that are really
# ID, and those would come first.


# %%
def mine(model, drawn, skip=0.125):
    log_p = models.logits(model, drawn, device="cpu").double().log_softmax(1)
    hardest_first = log_p.amax(1).argsort(descending=True, stable=True)
    first = int(skip * len(drawn))
    return drawn[hardest_first[first : first + len(drawn) // 4]]


def as_floats(x):  # images are stored as bytes, and a network takes floats from 0 to 1
    return x / 255 if x.dtype == torch.uint8 else x


training_outliers = next(iter(lab.candidates.values())).train
drawn = as_floats(training_outliers.inputs[:40])
mined = mine(robust, drawn)

# %% tags=["hide-input"]
plots.show(
    plots.gallery({"At random": drawn, "Mined": mined}),
    "Outliers as they come, and those that mining keeps for the robust network.",
)

# %% [markdown]
# In the library, `training.Mined` wraps any loss that has outliers. So the plain loss on the
# outliers that we mined must equal the wrapped loss on all that were drawn.

# %%
few = lab.task.train.draw(16, seed=settings.seed)
x, y = as_floats(few.inputs), few.labels
uniform = training.Uniform(training_outliers)

with torch.no_grad():
    our_loss = uniform.loss(robust, training.Batch(x, y, mined))
    library_loss = training.Mined(uniform).loss(robust, training.Batch(x, y, drawn))
torch.testing.assert_close(our_loss, library_loss, rtol=1e-4, atol=1e-4)

# %% tags=["hide-input"]
plots.say(f"Our loss is {our_loss:.4f}, and the library's is {library_loss:.4f}.")

# %% [markdown]
# ## Run it
#
# ### Eight systems
#
# The first five systems have one network, and detect by its confidence. The first three of those
# are close to what the paper tried. Each has a title, which the charts use, and a name for the
# parameter `systems`.
#
# | System | How its network is trained |
# |---|---|
# | Natural, with outliers (`exposed`) | Naturally, with Outlier Exposure. |
# | Adversarial training (`robust`) | Adversarially, with no outliers. |
# | Robust, clean outliers (`robust-exposed`) | Adversarially, with outliers that stay clean. |
# | Robust, attacked outliers (`robust-attacked`) | Adversarially, with outliers attacked too. |
# | Robust, mined outliers (`mined`) | As the one before, with mined outliers. |

# %% [markdown]
# The other three divide the work between two networks.
#
# | System | Its detector | Its classifier |
# |---|---|---|
# | Natural detector in front (`exposed-front`) | The confidence of `exposed`. | `robust` |
# | ATOM in front (`atom-front`) | A dustbin trained on mined outliers, half attacked. | `robust` |
# | Two gates (`two-gates`) | Both `exposed` and the classifier must be sure. | `robust-attacked` |

# %% [markdown]
# ### One chart
#
# `frontier_table` measures each system on clean images, and under the
# [end-to-end attack](end_to_end_attack.ipynb). That attack follows the gradients of the detector
# and the classifier together, so it knows about both networks where there are two.

# %%
built = {name: experiments.hardened_system(lab, name) for name in settings.systems}
id_test = lab.task.test.draw(settings.test_samples)
attack_options = {
    "epsilon": settings.epsilon,
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "resamples": settings.resamples,
    "seed": settings.seed,
    "device": settings.device,
}

results = experiments.cached(beyond.frontier_table)(
    built,
    id_test,
    {name: lab.test_set(name).inputs for name in to_attack},
    attack_samples=settings.attack_samples,
    **attack_options,
)

# %% tags=["hide-input"]
plots.show(
    plots.frontier(lab.labelled(results)),
    f"This run's systems at ε = {settings.epsilon:.3g}. Nearer to the bottom left is better.",
)

# %% tags=["hide-input"]
summary = ["mean_fpr", "mean_ow_tsr", "system_accuracy"]
plots.table(lab.labelled(results).assign(family=""), summary, by="detector")

# %% [markdown]
# Compare each new system with *Natural, with outliers*, which is built only to detect, and with
# *Adversarial training*, which is built only to resist. The demo's digits are far easier than
# photographs. On them, even clean outliers can give a robust network two low numbers, and the best
# systems are too close to tell apart. So only real images can settle our question.

# %% [markdown]
# ## Break it
#
# ### A failed attack proves little
#
# Many published defences have fallen to an attack that was only a little more careful. Often they
# had [masked their gradients](../book/glossary.md#masked-gradients): the way in was still there,
# but the gradient no longer pointed to it. So we try several attacks that fail for different
# reasons.
#
# | Attack | What its success would show |
# |---|---|
# | Longer, with restarts | The standard attack stopped too early, or had the wrong λ. |
# | [Transfer](../book/glossary.md#transfer-attack) | Another system's gradient guides better. |
# | [Gradient-free](../book/glossary.md#gradient-free-attack) | Even a blind search does better. |

# %% [markdown]
# An attacker needs only one of them to work. So the **worst case** counts an image if *any* attack
# succeeds on it, and that is the figure to report.
#
# We add two checks. An attack with no budget may turn an OOD image into an ID one, so it should
# always succeed; if it does not, the attack is at fault. And an attacker may want the opposite
# harm, **false alarms**, in which ID images are changed so that the system rejects them.

# %% [markdown]
# ### Every attack on the winner
#
# To pick a winner, we divide each of a system's two numbers by its aim, and keep the larger ratio.
# The system with the lowest such ratio wins. We consider only those that are accurate enough, if
# there are any.
#
# These attacks are slow, so they get fewer images than the chart did. The standard attack's figure
# can therefore differ from the one above.

# %%
overall = results[results["metric"].isin(summary)]
by_system = overall.pivot(index="detector", columns="metric", values="value")
shortfall = (by_system[["mean_fpr", "mean_ow_tsr"]] / list(AIM)).max(axis=1)
is_accurate = by_system["system_accuracy"] >= 0.72
winner = (shortfall[is_accurate] if is_accurate.any() else shortfall).idxmin()
surrogate = "robust-exposed" if winner == "robust-attacked" else "robust-attacked"

broken = experiments.cached(beyond.breaking_table)(
    built[winner],
    [experiments.hardened_system(lab, surrogate)],
    lab.task.test.draw(settings.sweep_samples),
    {name: inputs[: settings.sweep_samples] for name, inputs in to_attack.items()},
    restarts=settings.restarts,
    queries=settings.queries,
    **attack_options,
)

# %% tags=["hide-input"]
plots.say(f"The winner of this run is “{title(winner)}”.")
under_attack = ["mean_ow_tsr", "mean_worst_fpr"]
plots.table(lab.labelled(broken), under_attack, by="attack")

# %% [markdown]
# *Worst FPR* counts an image if the attack ever got it accepted, as any class. If the gradient-free
# or the transfer attack beats the longer one, suspect the gradients. Now the false alarms:

# %% tags=["hide-input"]
alarms = broken[broken["attack"] == "false-alarms"].set_index("metric")["value"]
plots.say(
    f"Of {min(settings.sweep_samples, len(lab.task.test)):,} ID images, the winner accepts "
    f"{alarms['tpr']:.0%} when they are clean, and {alarms['attacked_tpr']:.0%} after an attack."
)

# %% [markdown] tags=["no-slide"]
# Here is the source of `breaking_table`. To add an attack, paste it into a cell and change it.

# %% tags=["source", "remove-input"]
plots.source(beyond.breaking_table)

# %% [markdown]
# ## On real images
#
# The study `hardened` builds the eight systems for CIFAR-10, with ε = 8/255. It judges them on
# antialiased photographs, where [the resize](resize_artefact.ipynb) gives nothing away, and shows
# the aliased figures beside those. We
# [fixed the criteria](../book/departures.md#our-own-two-questions) before any run.
#
# ```sh
# oodlib reproduce --profile thorough --only hardened --seeds 3
# ```

# %% tags=["hide-input"]
runs = recorded[recorded["source"] != "Paper"]
if runs.empty:
    plots.say("This study has not been run yet, so the question is still open.")
else:
    plots.describe_records(runs)
    is_aliased = recorded["source"].str.endswith(", aliased)")
    plots.show(
        plots.frontier(recorded[~is_aliased], aim=AIM),
        "The recorded systems on antialiased photographs. The squares are the paper's systems, on "
        "its own sets, as in the first chart.",
    )

# %% tags=["hide-input"]
if not runs.empty:
    display(plots.table(runs.assign(family=""), summary, by="detector"))

# %% [markdown]
# **No system meets the aim, but dividing the work gets halfway.** With a separate detector in front
# of it, the robust classifier has a lower clean FPR than any robust system in the paper. It stops
# two attacks in three, where our aim asks for four in five. It also falls just short of the
# accuracy that we require.
#
# **Outliers do little for a single robust network.** Clean, attacked or mined, they take only 6 or
# 7 points off its clean FPR, and hardly move its OW-TSR. Two gates land between the two designs,
# with a higher FPR than a detector in front and a slightly lower OW-TSR.
#
# **ATOM's detector does not resist the attack.** It has the lowest clean FPR, but the attack gets
# every photograph past it, so the classifier does all the defending. It also accepts only half as
# many photographs when they are aliased, so it has partly learnt the resize.
#
# These answers are provisional, as we have recorded only one seed of each of the eight systems.
#
# ### Trying to break two of them
#
# Our rule would pick the natural network as the winner, since no robust system is accurate enough.
# But the standard attack already breaks that one on every image. So we tried every attack on *ATOM
# in front* and on *Two gates*, with 100 images of each set. The figures of the standard attack
# therefore differ a little from those above.

# %% tags=["hide-input"]
attacked = experiments.against_paper("breaking", study="hardened")
if not attacked.empty:
    attacked = attacked.assign(family="")
    display(plots.table(attacked, under_attack, by="attack", split="detector"))

# %% tags=["hide-input"]
if not attacked.empty:
    display(plots.table(attacked, ["tpr", "attacked_tpr"], by="detector"))

# %% [markdown]
# **The stronger attacks add almost nothing.** For both systems, the worst case is within one image
# of the standard attack. The blind search and the transfer attack do worse than the gradient, and
# the unbounded attack always succeeds. So we see no sign of masked gradients, though an attack that
# we did not try might still do better.
#
# **The detectors give way in both directions.** An attacker gets nearly every photograph accepted,
# and can have 90% or more of the ID images rejected. Only forcing a chosen class is hard. So if you
# report the OW-TSR alone, a system can look much safer than it is.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** The natural detector in front is easy to fool, and the robust classifier
# behind it is not. Under attack, which will be higher for that system: the share of OOD images that
# are accepted, or the OW-TSR? By how much?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
from oodlib import attacks

generator = torch.Generator().manual_seed(settings.seed)
targets = torch.randint(len(id_test.classes), (len(first_inputs),), generator=generator)
options = {name: value for name, value in attack_options.items() if name != "resamples"}
result = attacks.open_world(*divided, first_inputs, targets, **options)
plots.say(
    f"The attack gets {result.ever_accepted.float().mean():.0%} of the images accepted, and "
    f"{result.succeeded.float().mean():.0%} accepted as their target."
)

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which network each of the two figures depends on.
# - It sees that the OW-TSR can never be the higher.
# - It names a use in which a low OW-TSR would be no comfort.
#
# </details>

# %% [markdown]
# **2. Write the code.** Work out the worst case from the results of several attacks. Replace each
# `...`, and run the check.


# %% tags=["stub"]
def worst_case_rate(successes):
    """The share of images that some attack succeeds on. `successes` is attacks x images."""
    is_broken = ...  # 1. for each image, whether any attack succeeded
    return ...  # 2. the share of such images


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_worst_case_rate(worst_case_rate):
    successes = torch.tensor([[1, 1, 1, 0, 0], [0, 0, 1, 1, 0]], dtype=torch.bool)
    exercises.expect(
        worst_case_rate(successes),
        0.8,
        "two attacks on five images, which succeed on three and on two, with one in common",
        mistakes={
            "That is the rate of the best attack. Each image may fall to a different one.": 0.6,
            "That is the mean of the attacks' rates.": 0.5,
            "That counts an image twice, or asks of each attack whether it ever works.": 1.0,
            "That needs every attack to succeed. One is enough.": 0.2,
            "That is a count. Divide it by the number of images.": 4,
        },
    )


check_worst_case_rate(worst_case_rate)


# %% tags=["solution", "hide-cell"]
def worst_case_rate(successes):
    is_broken = successes.any(dim=0)
    return is_broken.float().mean().item()


check_worst_case_rate.require(worst_case_rate)

# %% [markdown]
# **3. An open question.** Our aim says nothing about false alarms. How would you train a system to
# resist those too, and what do you expect that to cost?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which inputs the training would attack, and in which direction.
# - It asks how far apart ID and OOD images must lie, if both may be moved by ε.
# - It says on which data, clean or attacked, it would set the threshold.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** A gradient-free attack succeeds on more images than PGD does. What should you conclude?
#
# <details><summary>A. The system is more robust than it seemed</summary>
#
# **No.** Every further success of any attack shows that it is less robust.
#
# </details>
# <details><summary>B. The two figures should be averaged</summary>
#
# **No.** An attacker uses whatever works, so an image counts if either attack succeeds.
#
# </details>
# <details><summary>C. The gradient misleads PGD, whose figure flatters the system</summary>
#
# **Yes.** With a useful gradient, PGD is far stronger than a blind search.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** Why do we attack with no budget at all?
#
# <details><summary>A. To test the attack, which must then succeed</summary>
#
# **Yes.** It may turn the image into a real one of the target class, which the system accepts.
#
# </details>
# <details><summary>B. To find the figure that we should report</summary>
#
# **No.** No useful system can resist it, so its figure says nothing about the defence.
#
# </details>
# <details><summary>C. To choose the detector's threshold</summary>
#
# **No.** The threshold is set on clean ID validation data, before any attack.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** Why does mining skip the outliers that look most like ID data?
#
# <details><summary>A. They are too easy to teach anything</summary>
#
# **No.** They are the hardest ones. The easy ones are at the other end of the order.
#
# </details>
# <details><summary>B. Some of them may really be ID</summary>
#
# **Yes.** Training to reject those would teach the network to reject its own classes.
#
# </details>
# <details><summary>C. They cannot be attacked</summary>
#
# **No.** They are the easiest to attack, as they have the shortest way to go.
#
# </details>
