"""Going: import it from `outputs`."""

from oodlib.models.outputs import two_logits as two_logits
