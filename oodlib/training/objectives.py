"""What training minimises. Subclass `Objective` and write `loss` to add your own."""

from dataclasses import KW_ONLY, dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.arguments import validate
from oodlib.data.samples import Samples, labels_of
from oodlib.models.inference import call, forward
from oodlib.models.network import Network


@dataclass(frozen=True)
class Batch:
    """What one step sees: ID inputs `x` as floats, their labels `y`, and any `outliers`."""

    x: Tensor
    y: Tensor
    outliers: Tensor

    def logits(self, model: nn.Module) -> tuple[Tensor, Tensor]:
        """The ID and the outlier logits, from one pass, as batch norm must see them together."""
        inputs = torch.cat([self.x, self.outliers]) if len(self.outliers) else self.x
        logits = call(model, inputs).float()
        return logits[: len(self.x)], logits[len(self.x) :]


class Objective:
    """The base of all objectives."""

    def prepare(self, model: nn.Module, samples: Samples, outputs: int) -> None:
        """Check or adjust the loop's own copy of the model, which has `outputs` outputs."""
        labels_of(samples)  # refuses samples that have none
        if isinstance(model, Network) and model.dustbin:
            raise ValueError("This network has a dustbin, so train it with training.Dustbin.")
        if outputs < len(samples.classes):
            raise ValueError(f"The model has {outputs} outputs for {len(samples.classes)} classes.")

    def outlier_pool(self) -> tuple[Samples, float] | None:
        """The outliers to draw from, and how many for each ID sample in a batch."""
        return None

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        """The loss of one batch: a mean over its samples, not a sum."""
        raise NotImplementedError(f"{type(self).__name__} must define loss(model, batch).")


@dataclass(frozen=True)
class Plain(Objective):
    """Cross-entropy on ID data alone: the vanilla network."""

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        id_logits, _ = batch.logits(model)
        return F.cross_entropy(id_logits, batch.y)


@dataclass(frozen=True)
class WithOutliers(Objective):
    """An objective that adds outliers to every batch."""

    outliers: Samples
    _: KW_ONLY
    weight: float = 1.0
    ratio: float = 0.2

    def __post_init__(self) -> None:
        if not isinstance(self.outliers, Samples):
            object.__setattr__(self, "outliers", Samples(self.outliers))
        validate.number("weight", self.weight)
        validate.number("ratio", self.ratio, above=True)

    def outlier_pool(self) -> tuple[Samples, float]:
        return self.outliers, self.ratio


@dataclass(frozen=True)
class Dustbin(WithOutliers):
    """The A-CNN of Abbasi et al.: cross-entropy with the outliers as one more class, K.

    A model with K outputs is given the extra one.

    Args:
        outliers: Samples of the dustbin class; their own labels are ignored.
        weight: How much one outlier counts, against 1 for an ID sample.
        ratio: Outliers for each ID sample in a batch. The default is that of the shuffled union
            of CIFAR-10 and 10,000 outliers.
    """

    def prepare(self, model: nn.Module, samples: Samples, outputs: int) -> None:
        labels_of(samples)  # refuses samples that have none
        classes = len(samples.classes)
        if outputs == classes:
            _add_output(model, classes)
        elif outputs != classes + 1:
            raise ValueError(f"The model has {outputs} outputs for {classes} classes.")
        if isinstance(model, Network):
            model.num_classes = classes
            model.dustbin = True

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        id_logits, outlier_logits = batch.logits(model)
        id_loss = F.cross_entropy(id_logits, batch.y, reduction="sum")
        dustbin_loss = -outlier_logits.log_softmax(1)[:, -1].sum()
        return (id_loss + self.weight * dustbin_loss) / (len(id_logits) + len(outlier_logits))


@dataclass(frozen=True)
class Uniform(WithOutliers):
    """The calibrated CNN: ID cross-entropy + weight · mean U, with U = -(1/K) Σ log p_k.

    U is smallest when an outlier's prediction is uniform. Outlier Exposure has the same loss.

    Args:
        outliers: Samples to be unsure about; their own labels are ignored.
        weight: The weight of the outlier term.
        ratio: Outliers for each ID sample in a batch.
    """

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        id_logits, outlier_logits = batch.logits(model)
        id_loss = F.cross_entropy(id_logits, batch.y)
        uniform_loss = -outlier_logits.log_softmax(1).mean()
        return id_loss + self.weight * uniform_loss


@dataclass(frozen=True, kw_only=True)
class Entropic(WithOutliers):
    """The entropic open-set loss (Dhamija et al., 2018): (K · ID mean CE + mean U) / (K + 1).

    U = -(1/K) Σ log p_k is smallest when an outlier's prediction is uniform. As in the authors'
    code, the outliers together count as much as one of the K classes, however many they are.

    Args:
        outliers: The background samples; their own labels are ignored.
        weight: How many classes the outliers count as.
        ratio: Outliers for each ID sample in a batch.
        objectosphere: Whether to add μ max(ξ - ‖z‖, 0)² for an ID sample and μ ‖z‖² for an
            outlier, where z is the input of the last `nn.Linear`.
        radius: ξ.
        sphere_weight: μ.
    """

    objectosphere: bool = False
    radius: float = 50.0
    sphere_weight: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        validate.number("radius", self.radius)
        validate.number("sphere_weight", self.sphere_weight)

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        id_count = len(batch.x)
        layers = None if self.objectosphere else ()  # the last layer's input, or no features
        logits, features = forward(model, torch.cat([batch.x, batch.outliers]), layers)
        id_loss = F.cross_entropy(logits[:id_count].float(), batch.y)
        outlier_loss = -logits[id_count:].float().log_softmax(1).mean()
        if self.objectosphere:
            lengths = features[0].float().norm(dim=1)
            shortfall = (self.radius - lengths[:id_count]).relu()
            id_loss = id_loss + self.sphere_weight * shortfall.square().mean()
            outlier_loss = outlier_loss + self.sphere_weight * lengths[id_count:].square().mean()
        classes = logits.shape[1]
        return (classes * id_loss + self.weight * outlier_loss) / (classes + self.weight)


def _add_output(model: nn.Module, classes: int) -> None:
    """Give the last linear layer one more row, starting as the mean of the others."""
    linear_layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    heads = [layer for layer in linear_layers if layer.out_features == classes]
    if not heads:
        raise ValueError("The model does not end in an nn.Linear: build it with K + 1 outputs.")
    head = heads[-1]
    for name, parameter in list(head.named_parameters()):  # the weight, and any bias
        rows = parameter.detach()
        setattr(head, name, nn.Parameter(torch.cat([rows, rows.mean(0, keepdim=True)])))
    head.out_features += 1
