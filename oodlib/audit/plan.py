"""What an audit will run: the detectors and conditions that were asked for, or that suit."""

from collections.abc import Sequence
from dataclasses import dataclass

from oodlib import metrics
from oodlib.arguments import specs, validate
from oodlib.audit import classifiers, sets
from oodlib.audit.options import Options
from oodlib.audit.subject import Subject
from oodlib.detectors import methods

CONDITIONS = ("clean", "corrupted", "attacked")


@dataclass(frozen=True, kw_only=True)
class Plan(Options):
    """The options of `run`, which also say what to measure. With none named, all that suit run."""

    detectors: Sequence[methods.Choice]
    conditions: Sequence[str]
    has_ood: bool
    tpr: float = 0.95
    confidence: float | None = None
    limit: int = 1000
    epsilon: float | None = None

    def __post_init__(self) -> None:
        validate.all_known("condition", self.conditions, CONDITIONS)
        validate.whole("--limit", self.limit)
        specs.check_names_differ("detector", list(map(methods.name_of, self.detectors)))
        for choice in self.detectors:
            if methods.find(choice).network not in ("plain", "dustbin"):
                raise ValueError(
                    f"{methods.name_of(choice)} retrains the classifier. To audit a network that "
                    "was trained in that way, name msp."
                )

    @property
    def budget(self) -> float:
        """The attack's ε."""
        return 8 / 255 if self.epsilon is None else self.epsilon

    def position(self, count: int) -> int:
        """Which of `count` sorted scores is the threshold, counting from 1."""
        positions = range(1, count + 1)
        try:
            return int(
                metrics.threshold(positions, tpr=self.tpr, confidence=self.confidence, rule="new")
            )
        except ValueError as error:
            raise ValueError(f"{error} See --tpr, --confidence and --validation.") from error

    def later_conditions(self, subject: Subject) -> list[str]:
        """The conditions to run after the clean one."""
        are_vectors = subject.task.train.inputs.ndim == 2
        wanted = set(self.conditions)
        # Stand-ins show too little to be worth a long wait, and a backbone is slow.
        if not self.conditions and self.has_ood and not subject.is_backbone and not are_vectors:
            wanted = {"corrupted", "attacked"} if sets.has_images(subject.task) else {"attacked"}
        if not self.conditions and self.epsilon is not None:
            wanted.add("attacked")
        if "attacked" in wanted and subject.is_backbone:
            raise ValueError("The attack aims at a class, and a backbone has none.")
        if not are_vectors:
            validate.number("--epsilon", self.budget, 0, 1)
        elif "attacked" in wanted and self.epsilon is None:
            raise ValueError("Vectors have no usual range, so an attack needs --epsilon.")
        return [name for name in CONDITIONS[1:] if name in wanted]


def suited_detectors(subject: Subject) -> list[str]:
    """The detectors that run if none is named."""
    train = subject.task.train
    if not subject.is_backbone:
        networks = ("plain", "dustbin" if subject.has_dustbin else None)
        return [
            name
            for name, method in methods.METHODS.items()
            if method.network in networks and (train.inputs.ndim == 4 or not method.standalone)
        ]
    if len(train) < 2 * classifiers.width(subject.model, subject.task):  # too few for a covariance
        return ["knn"]
    on_named_layers = ["mahalanobis"] if subject.options.layers else []
    return [*on_named_layers, "knn", "mahalanobis-last", "mahalanobis-unit"]
