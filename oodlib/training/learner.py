"""One step of training. None copies anything to or from a GPU, or waits for it."""

import warnings

import torch
from torch import Tensor, nn

from oodlib.hardware import batching
from oodlib.training.objectives import Batch, Objective
from oodlib.training.recipes import Recipe


class Learner:
    """A model with its loss and its optimisers. `precision` is None for plain float32."""

    def __init__(
        self,
        model: nn.Module,
        objective: Objective,
        recipe: Recipe,
        precision: torch.dtype | None,
        device: torch.device,
    ) -> None:
        self.model = model
        self.objective = objective
        self.precision = precision
        self.device = device
        self.optimizers = recipe.optimizers(model)
        # Small gradients vanish in float16, unless the loss is scaled up first.
        self.scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)
        self.pieces = 1  # into which a batch is cut, to fit in memory

    def step(self, batch: Batch, rate_factor: float) -> Tensor:
        """Take one step down the batch's loss, at this share of the peak rate. Return the loss."""
        loss = self._backward_in_pieces(batch)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * rate_factor
            self._update(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
        return loss

    def _backward(self, batch: Batch, share: float) -> Tensor:
        """Add this `share` of the batch's loss to the gradients, and return it."""
        with torch.autocast(self.device.type, self.precision, enabled=self.precision is not None):
            loss = share * self.objective.loss(self.model, batch)
        self.scaler.scale(loss).backward()
        return loss.detach()

    def _backward_in_pieces(self, batch: Batch) -> Tensor:
        """The batch's gradients and loss. If memory runs out, it starts again on smaller pieces."""
        while True:
            try:
                pieces = _cut(batch, self.pieces)
                losses = [self._backward(piece, len(piece.x) / len(batch.x)) for piece in pieces]
                return torch.stack(losses).sum()
            except RuntimeError as error:
                if not (batching.is_out_of_memory(error) and _can_cut(batch, 2 * self.pieces)):
                    raise
            self.model.zero_grad()
            self.pieces *= 2
            warnings.warn(
                f"Out of memory: going on with each batch in {self.pieces} pieces. Batch norm "
                "sees one piece at a time, so the result will differ a little.",
                stacklevel=1,
            )

    def _update(self, optimizer: torch.optim.Optimizer) -> None:
        """Let the optimiser step, but never along a gradient that has overflowed in float16."""
        if self.device.type == "cpu" or not self.scaler.is_enabled():
            self.scaler.step(optimizer)
            return
        # The scaler would skip such a step, but must wait for the GPU to learn whether to.
        # Setting the gradient to zero needs no answer.
        self.scaler.unscale_(optimizer)
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        overflowed = ~nn.utils.get_total_norm(gradients).isfinite()
        for gradient in gradients:
            gradient.masked_fill_(overflowed, 0)
        optimizer.step()


def _cut(batch: Batch, count: int) -> list[Batch]:
    if count == 1:
        return [batch]
    fields = (tensor.tensor_split(count) for tensor in (batch.x, batch.y, batch.outliers))
    return [Batch(x, y, outliers) for x, y, outliers in zip(*fields, strict=True)]


def _can_cut(batch: Batch, count: int) -> bool:
    """Whether each piece would have two ID inputs, for batch norm, and an outlier if any has."""
    return len(batch.x) >= 2 * count and not 0 < len(batch.outliers) < count
