"""Blends and calibrates the logits of each exit, and decides when they are final."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from hubbub.models.base import NO_EMOTION
from hubbub.models.ngram.weights import softmax
from hubbub.posts import SENTIMENTS

type Logits = NDArray[np.float32]  # by text: the sentiments, then the emotions

EXITS_FILENAME = "exits.json"
SENTIMENT_COLUMNS, EMOTION_COLUMNS = slice(len(SENTIMENTS)), slice(len(SENTIMENTS), None)
# By sentiment and emotion: a factor on the emotion's odds. The emotion corpora have few
# announcements or sarcastic posts, which the encoder alone would report as joy.
_EMOTION_COMPATIBILITY = np.array(
    [
        # anger, disgust, fear, joy, sadness, surprise
        [1, 1, 1, 0.02, 1, 1],
        [0.2, 0.2, 0.2, 0.05, 0.2, 0.3],
        [0.1, 0.1, 0.3, 1, 0.3, 1],
    ]
)


class Blend(msgspec.Struct):
    """A linear combination of the two models' sentiment logits."""

    encoder_weight: float
    ngram_weight: float
    biases: dict[str, list[float]]  # by language


class EarlyExit(msgspec.Struct):
    """The calibration of one exit, and the margins at which a text skips the later layers."""

    tone: Blend  # for a text with no target
    target: Blend
    emotion_biases: list[float]  # an emotion is present if its calibrated logit is positive
    sentiment_margin: float = 0
    emotion_margin: float = 0

    def calibrate_logits(
        self, logits: Logits, ngram_logits: Logits, langs: Sequence[str], has_target: Sequence[bool]
    ) -> Logits:
        blends = [self.target if is_targeted else self.tone for is_targeted in has_target]
        weights = np.array([(blend.encoder_weight, blend.ngram_weight) for blend in blends])
        biases = [blend.biases[lang] for blend, lang in zip(blends, langs, strict=True)]
        sentiments = weights[:, :1] * logits[:, SENTIMENT_COLUMNS] + weights[:, 1:] * ngram_logits
        sentiments += biases
        emotions = logits[:, EMOTION_COLUMNS] + self.emotion_biases
        emotions += np.log(softmax(sentiments) @ _EMOTION_COMPATIBILITY)
        return np.hstack([sentiments, emotions], dtype=np.float32)

    def is_final(self, calibrated_logits: Logits) -> NDArray[np.bool_]:
        sentiments, emotions = compute_margins(calibrated_logits)
        return (sentiments >= self.sentiment_margin) & (emotions >= self.emotion_margin)


def load_exits(directory: Path) -> list[EarlyExit]:
    return msgspec.json.decode((directory / EXITS_FILENAME).read_bytes(), type=list[EarlyExit])


def compute_margins(logits: Logits) -> tuple[Logits, Logits]:
    """Return the difference between the top two sentiments, and between the top two emotions."""
    sentiments = np.sort(logits[:, SENTIMENT_COLUMNS])
    emotions = np.zeros((len(logits), logits.shape[1] - len(SENTIMENTS) + 1), np.float32)
    emotions[:, 1:] = logits[:, EMOTION_COLUMNS]  # the first column stands for no emotion
    emotions.sort()
    return sentiments[:, -1] - sentiments[:, -2], emotions[:, -1] - emotions[:, -2]


def select_emotions(emotion_logits: Logits) -> NDArray[np.int8]:
    is_present = emotion_logits.max(axis=1) > 0
    return np.where(is_present, emotion_logits.argmax(axis=1), NO_EMOTION).astype(np.int8)
