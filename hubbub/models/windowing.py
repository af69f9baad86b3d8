"""Scores a long text as a sequence of windows, each about as long as a training post."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hubbub.posts import TARGET_MARKER

Probabilities = NDArray[np.float32]
type Windows = tuple[list[str], NDArray[np.intp]]  # all windows in order, and each text's count

MAX_UNSPLIT_LENGTH = 360  # characters
# A window ends at a sentence boundary if possible, otherwise at a word boundary.
_WINDOW = re.compile(r".{1,240}\Z|.{40,240}[.!?\n]\s|.{1,240}\s|.{240}", re.DOTALL)
# The target with the rest of its sentence, up to 55 characters on each side.
_TARGET_CONTEXT = re.compile(
    rf"(?:\b[^.!?\n]{{0,55}})?{TARGET_MARKER}(?:[^.!?\n]{{0,55}}(?!\w)[.!?]?)?"
)


def split_windows(texts: Sequence[str]) -> Windows:
    """Split each long text into windows that together contain all of it."""
    return _split_long_texts(texts, _WINDOW.findall)


def split_target_windows(texts: Sequence[str]) -> Windows:
    """Like `split_windows`, but a text with a target keeps only the windows that may refer to it.

    Those are the windows with the target, the one after each, and the last, where a review has its
    verdict. A window without the target is prefixed with the target's latest sentence.
    """
    return _split_long_texts(texts, _select_target_windows)


def _split_long_texts(texts: Sequence[str], split_text: Callable[[str], list[str]]) -> Windows:
    windows, counts = list(texts), np.ones(len(texts), np.intp)
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    if long_indexes := np.flatnonzero(lengths > MAX_UNSPLIT_LENGTH).tolist():
        windows = []
        for previous_index, index in zip([-1, *long_indexes], long_indexes, strict=False):
            text_windows = split_text(texts[index])
            windows += [*texts[previous_index + 1 : index], *text_windows]
            counts[index] = len(text_windows)
        windows += texts[long_indexes[-1] + 1 :]
    return windows, counts


def _select_target_windows(text: str) -> list[str]:
    windows: list[str] = _WINDOW.findall(text)
    if TARGET_MARKER not in text:
        return windows
    selected, target_index = [], -1
    for index, window in enumerate(windows):
        if TARGET_MARKER in window:
            selected.append(window)
            target_index = index
        elif selected and index in (target_index + 1, len(windows) - 1):
            selected.append(f"{_TARGET_CONTEXT.findall(windows[target_index])[-1]} {window}")
    return selected


def score_in_windows(
    texts: Sequence[str], score: Callable[[Sequence[str]], Probabilities]
) -> Probabilities:
    windows, counts = split_windows(texts)
    return average_windows(score(windows), counts)


def average_windows(probabilities: Probabilities, counts: NDArray[np.intp]) -> Probabilities:
    """Average each text's windows. A confident polar window outweighs all neutral ones."""
    if len(probabilities) == len(counts):
        return probabilities
    start_indexes = counts.cumsum() - counts
    # Among many windows some are weakly polar by chance, so the weight falls steeply.
    weights = (1 - probabilities[:, 1:2]) ** 12 + np.repeat(0.5 / counts, counts)[:, None]
    sums = np.add.reduceat(probabilities * weights, start_indexes)
    averages = sums / np.add.reduceat(weights, start_indexes)
    return np.where(counts[:, None] == 1, probabilities[start_indexes], averages).astype(np.float32)
