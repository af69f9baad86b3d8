"""The models whose weights are part of the package. `training/` builds the weights."""

from functools import cache
from typing import TYPE_CHECKING

from hubbub.errors import NotFoundError

if TYPE_CHECKING:
    from hubbub.models.base import Model

PRETRAINED_MODEL_NAMES = ("balanced", "fast")
DEFAULT_MODEL = "balanced"


@cache
def load_pretrained(name: str) -> Model:
    """Return the shared instance of a model. It reads its weights on first use."""
    if name == "balanced":
        from hubbub.models.pretrained.balanced import BalancedModel

        return BalancedModel()
    if name == "fast":
        from hubbub.models.pretrained.fast import FastModel

        return FastModel()
    raise NotFoundError(
        f"No pretrained model is named {name!r}. Choose {' or '.join(PRETRAINED_MODEL_NAMES)}."
    )
