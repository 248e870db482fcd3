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
study = "song"  # whose values in the profile; thorough also has hardened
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
systems_to_break = None  # those that get every attack

attack_lambdas = None  # the values of λ to try
attack_samples = None  # images to attack from each set
sweep_samples = None  # images to attack in the slower experiments
pgd_samples = None  # ID images to attack
training_steps = None  # PGD steps on each training batch
robust_steps = None  # the length of adversarial fine-tuning
robust_recipe = None  # its recipe, if that is not the tuning_recipe
validation_sets = None  # the outliers that detectors are tuned on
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

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from IPython.display import display

from oodlib import plots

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

# %% tags=["setup"]
import torch

from oodlib import attacks, detectors, models, training
from oodlib.experiments import beyond

# %%
exposed = experiments.hardened_system(lab, "exposed").classifier
alone, robust = experiments.hardened_system(lab, "robust")

front = detectors.MaxSoftmax(exposed, device=settings.device)
front.calibrate(lab.task.validation.inputs, rule="papers")
divided = detectors.System(detector=front, classifier=robust)

# %% tags=["hide-input"]
first_set, samples = next(iter(lab.attack_sets.items()))
first_inputs = samples.inputs
plots.say(
    f"Of {plots.title(first_set)}, the robust network's own confidence accepts "
    f"{alone.accepts(first_inputs).float().mean():.0%}. The natural detector accepts "
    f"{front.accepts(first_inputs).float().mean():.0%}."
)

# %% [markdown]
# ### Mining
#
# We sort a batch of outliers by how well they pass for ID, and keep a quarter of them from near the
# top. For most networks that is their confidence, and for one with a dustbin it is the odds against
# the dustbin. We skip the very top, because a large set of outliers may hold a few images that are
# really ID, and those would come first.
#
# The library's `training.Mined` wraps any loss that has outliers, and draws four times as many.
# We extend it with our own mining, and `lab.use` has the systems below train with that.


# %% tags=["setup"]
def mine(model, drawn, skip=0.125):
    with models.evaluating(model, drawn.device):
        logits = models.call(model, drawn).detach().float()
    if getattr(model, "dustbin", False):
        likeness = logits[:, :-1].logsumexp(1) - logits[:, -1]
    else:
        likeness = -attacks.margin(logits, logits.argmax(1))  # the log odds of its best class
    hardest_first = likeness.argsort(descending=True, stable=True)
    first = int(skip * len(drawn))
    return drawn[hardest_first[first : first + len(drawn) // 4]]


class MinedLoss(training.Mined):
    def loss(self, model, batch):
        mined = mine(model, batch.outliers)
        return self.objective.loss(model, training.Batch(batch.x, batch.y, mined))


lab.use(MinedLoss)


# %%
def as_floats(x):  # images are stored as bytes, and a network takes floats from 0 to 1
    return x / 255 if x.dtype == torch.uint8 else x


training_outliers = next(iter(lab.candidates.values())).train
drawn = as_floats(training_outliers.inputs[:40])
few = lab.task.train.draw(16, seed=settings.seed)
batch = training.Batch(as_floats(few.inputs), few.labels, drawn)

uniform = training.Uniform(training_outliers)
our_loss = MinedLoss(uniform).loss(robust, batch)
plots.compare("mined loss", our_loss, training.Mined(uniform).loss(robust, batch))

# %% tags=["hide-input"]
plots.show(
    plots.gallery({"At random": drawn, "Mined": mine(robust, drawn)}),
    "Outliers as they come, and those that mining keeps for the robust network.",
)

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

# %% tags=["setup"]
attack_options = {
    "epsilon": settings.epsilon,
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "seed": settings.seed,
    "device": settings.device,
}

# %% tags=["table:frontier"]
built = {name: experiments.hardened_system(lab, name) for name in settings.systems}
whole_sets = lab.replace(attack_samples=settings.test_samples).inputs_by_resize(to_attack=True)

tables = [
    experiments.cached(beyond.frontier_table)(
        built,
        lab.task.test.draw(2 * settings.test_samples),
        experiments.without_noise(ood_sets),
        attack_samples=settings.attack_samples,
        resamples=settings.resamples,
        **attack_options,
    ).assign(resize=test_resize)
    for test_resize, ood_sets in whole_sets.items()
]
results = lab.save("frontier", tables)

# %% tags=["hide-input"]
plots.show(
    plots.frontier(results),
    f"This run's systems at ε = {settings.epsilon:.3g}. Nearer to the bottom left is better.",
)

# %% tags=["hide-input"]
summary = ["mean_fpr", "mean_ow_tsr", "system_accuracy"]
plots.table(results.assign(family=""), summary, by="detector")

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
# ### Every attack on one system
#
# We try them all on each of the `systems_to_break`, which by default is *Two gates*. The transfer
# attack starts from two other systems, which may share a network with it.
#
# These attacks are slow, so they get fewer images than the chart did. The standard attack's figure
# can therefore differ from the one above.

# %% tags=["table:breaking"]
ood_sets = experiments.without_noise(lab.replace(attack_samples=settings.sweep_samples).attack_sets)

tables = []
for name in settings.systems_to_break:
    others = [other for other in ("exposed-front", "robust-attacked", "two-gates") if other != name]
    table = experiments.cached(beyond.breaking_table)(
        experiments.hardened_system(lab, name),
        [experiments.hardened_system(lab, other) for other in others[:2]],
        lab.task.test.draw(settings.pgd_samples),
        {ood_set: samples.inputs for ood_set, samples in ood_sets.items()},
        restarts=settings.restarts,
        queries=settings.queries,
        resamples=settings.resamples,
        **attack_options,
    )
    tables.append(table.assign(detector=name))
broken = lab.save("breaking", tables).assign(family="")

# %% tags=["hide-input"]
under_attack = ["mean_ow_tsr", "mean_worst_fpr"]
plots.table(broken, under_attack, by="attack", split="detector")

# %% [markdown]
# *Worst FPR* counts an image if the attack ever got it accepted, as any class. If the gradient-free
# or the transfer attack beats the longer one, suspect the gradients. Now the false alarms:

# %% tags=["hide-input"]
plots.table(broken, ["tpr", "attacked_tpr"], by="detector")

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
        "The recorded systems on antialiased photographs, and the paper's on its own sets.",
    )

# %% tags=["hide-input"]
if not runs.empty:
    display(plots.table(runs.assign(family=""), summary, by="detector"))

# %% [markdown]
# **No system meets the aim, and no detector resists the attack.** All eight accept 98% or more of
# the attacked photographs, so their OW-TSR measures only the classifier.
#
# **Dividing the work lowers the clean FPR, and nothing else.** With a separate detector in front of
# it, the robust classifier has a lower clean FPR than any robust system in the paper. It stops two
# attacks in three, which is no better than it does with no such detector, and our aim asks for four
# in five. It also falls just short of the accuracy that we require.
#
# **Outliers do little for a single robust network.** Clean, attacked or mined, they take only 6 or
# 7 points off its clean FPR, and hardly move its OW-TSR. Two gates land between the two designs,
# with a higher FPR than a detector in front and a slightly lower OW-TSR.
#
# **ATOM's detector does not resist the attack.** It has the lowest clean FPR, but the attack gets
# every photograph past it, and its OW-TSR of 33% is no better than the plain robust network's 30%.
# It also accepts only half as many photographs when they are aliased, so it has partly learnt the
# resize.
#
# These answers are provisional, as we have recorded only one seed of each of the eight systems.
#
# ### Trying to break two of them
#
# Only the natural network is accurate enough for our aim, and the standard attack already breaks it
# on every image. So we tried every attack on *ATOM in front* and on *Two gates*, with 100 images of
# each set. The figures of the standard attack therefore differ a little from those above.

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
targets = attacks.random_targets(len(first_inputs), len(few.classes), seed=settings.seed)
result = attacks.open_world(*divided, first_inputs, targets, **attack_options)
plots.say(
    f"The attack gets {result.worst_fpr:.0%} of the images accepted, and "
    f"{result.ow_tsr:.0%} accepted as their target."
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
