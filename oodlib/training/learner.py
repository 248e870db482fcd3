"""One step of training. It copies nothing to or from a GPU, and waits for it only in float16."""

import warnings

import torch
from torch import Tensor, nn

from oodlib.hardware import batching
from oodlib.training.objectives import Batch, Objective
from oodlib.training.recipes import Recipe


class Learner:
    """A model with its loss and its optimisers. `precision` is None for plain float32."""

    def __init__(
        self, model: nn.Module, objective: Objective, recipe: Recipe, precision: torch.dtype | None
    ) -> None:
        self.model = model
        self.objective = objective
        self.precision = precision
        self.optimizers = recipe.optimizers(model)
        self.device = next(model.parameters()).device.type
        # Small gradients vanish in float16, unless the loss is scaled up first.
        self.scaler = torch.GradScaler(self.device, enabled=precision == torch.float16)
        self.pieces = 1  # into which a batch is cut, to fit in memory

    def step(self, batch: Batch, rate_factor: float) -> Tensor:
        """Take one step down the batch's loss, at this share of the peak rate. Return the loss."""
        loss = self._backward_or_halve(batch)
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * rate_factor
            self.scaler.step(optimizer)
            optimizer.zero_grad()
        self.scaler.update()
        return loss

    def _backward(self, batch: Batch) -> Tensor:
        """Add up the gradients of the batch's pieces, and return the loss of the last."""
        fields = (tensor.tensor_split(self.pieces) for tensor in vars(batch).values())
        for piece in map(Batch, *fields):
            with torch.autocast(self.device, self.precision, enabled=bool(self.precision)):
                loss = len(piece.x) / len(batch.x) * self.objective.loss(self.model, piece)
            self.scaler.scale(loss).backward()
        return loss.detach()

    def _backward_or_halve(self, batch: Batch) -> Tensor:
        """If memory runs out, start again on smaller pieces."""
        while True:
            try:
                return self._backward(batch)
            except RuntimeError as error:
                self.pieces *= 2
                # A piece needs two ID inputs, for batch norm, and an outlier if any has one.
                too_small = len(batch.x) < 2 * self.pieces or 0 < len(batch.outliers) < self.pieces
                if too_small or not batching.is_out_of_memory(error):
                    raise
            self.model.zero_grad()
            warnings.warn(
                f"Out of memory: going on with each batch in {self.pieces} pieces. Batch norm "
                "sees one piece at a time, so the result will differ a little.",
                stacklevel=1,
            )
