"""The interface of every sentiment model: pretrained, user-trained, tuned or Hugging Face."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hubbub.model_id import ModelId

# Receives a message for the user.
type NoteCallback = Callable[[str], None]
# Receives the current stage, its completed steps and its total steps.
type ProgressCallback = Callable[[str, int, int], None]

NO_EMOTION = -1


class Scores(NamedTuple):
    labels: NDArray[np.int8]  # indexes into `posts.SENTIMENTS`
    probabilities: NDArray[np.float32]  # one column per sentiment; NaN if the model has none
    emotions: NDArray[np.int8] | None = None  # indexes into `posts.EMOTIONS`, or NO_EMOTION
    is_irrelevant: NDArray[np.bool_] | None = None  # set by a keyword's relevance filter


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """A short hash of the weights."""

    @property
    def languages(self) -> frozenset[str]:
        """ISO 639-1 codes."""

    def score(self, texts: Sequence[str], langs: Sequence[str]) -> Scores:
        """Score texts in covered languages. No result depends on the rest of the batch.

        `posts.TARGET_MARKER` stands in each text for every occurrence of the target.
        """


def get_model_id(model: Model) -> ModelId:
    return ModelId(model.name, model.version)


def ignore_note(note: str) -> None:
    """The default NoteCallback."""


def ignore_progress(stage: str, completed: int, total: int) -> None:
    """The default ProgressCallback."""
