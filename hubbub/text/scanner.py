"""Finds word sequences in many texts at once.

The texts are concatenated and encoded with NumPy as one code per letter and one space between
words. A single Aho-Corasick pass over the codes finds every pattern, so Python handles only the
hits, and the cost is independent of the language and of the number of patterns.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation
from numpy.typing import NDArray

from hubbub.text.normalization import fold_character, is_single_character_word

# Reserved codes. The letters of the patterns are numbered from _FIRST_LETTER.
_UNASSIGNED, _SPACE, _IGNORED, _OTHER_LETTER, _SHARP_S, _FIRST_LETTER = range(6)
# A word that no pattern contains, so that no phrase spans two texts.
_TEXT_SEPARATOR = " \uffff "
# Keeps the arrays in the processor's cache.
_TEXT_BATCH_SIZE = 512
# A DFA is the fastest automaton, and takes about 200 bytes per pattern byte.
_MAX_DFA_PATTERN_BYTES = 100_000
_TAG_SIGNS = np.array([ord(sign) for sign in "#＃@＠"], np.uint32)
# Most word boundaries are this close to a hit, which spares indexing every space.
_MAX_STEPS = 2

type _IntegerArray = NDArray[np.integer]


class _Edit(NamedTuple):
    """Codes that were inserted or deleted. An index i was i + shift * (count of `indexes` <= i)."""

    indexes: _IntegerArray
    shift: int


class Scanner:
    def __init__(self, patterns: Sequence[str]) -> None:
        """Each pattern is folded words, with a space at every word boundary that it requires.

        " dune " is a whole word, " dun" is a word prefix, and "dune" is a substring of a hashtag
        or handle. A hit always covers whole words.
        """
        letters = sorted(set("".join(patterns) + "s") - {" "}, key=is_single_character_word)
        self._codes = {letter: code for code, letter in enumerate(letters, _FIRST_LETTER)}
        self._first_single_character_word = _FIRST_LETTER + sum(
            not is_single_character_word(letter) for letter in letters
        )
        self._codes |= {" ": _SPACE, "": _IGNORED, "ss": _SHARP_S}
        # Filled lazily: folding all of Unicode would take a second.
        self._table = np.zeros(0x110000, np.min_scalar_type(_FIRST_LETTER + len(letters)))
        self._table[ord(_TEXT_SEPARATOR[1])] = _OTHER_LETTER
        self._is_substring = np.array([not pattern.startswith(" ") for pattern in patterns], bool)
        self._is_open_ended = np.array([not pattern.endswith(" ") for pattern in patterns], bool)
        encoded = [
            np.array([self._codes[letter] for letter in pattern], self._table.dtype).tobytes()
            for pattern in patterns
        ]
        use_dfa = sum(map(len, encoded)) < _MAX_DFA_PATTERN_BYTES
        self._automaton = BytesAhoCorasick(
            encoded, implementation=Implementation.DFA if use_dfa else Implementation.ContiguousNFA
        )

    def scan_texts(self, texts: Sequence[str]) -> _IntegerArray:
        """Return a row for each hit, in text order.

        The columns are text index, pattern index, start, end, and is_delimited: 1 if both adjacent
        characters are a space or the boundary of the text.
        """
        batches = [
            self._scan_batch(texts[first_index : first_index + _TEXT_BATCH_SIZE], first_index)
            for first_index in range(0, len(texts), _TEXT_BATCH_SIZE)
        ]
        return np.concatenate([np.empty((0, 5), np.int64), *batches])

    def _scan_batch(self, texts: Sequence[str], first_index: int) -> _IntegerArray:
        joined = f" {_TEXT_SEPARATOR.join(texts)} "
        code_points = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        codes, edits = self._encode_text(code_points)
        matches = self._automaton.find_matches_as_indexes(codes.tobytes(), overlapping=True)
        hits = np.fromiter(chain.from_iterable(matches), np.int64, 3 * len(matches)).reshape(-1, 3)
        hits = hits[hits[:, 1] % codes.itemsize == 0]  # multi-byte codes can match misaligned
        patterns = hits[:, 0]
        # The indexes, in `codes`, of the spaces before and after each hit.
        left: _IntegerArray
        right: _IntegerArray
        left, right = hits[:, 1] // codes.itemsize, hits[:, 2] // codes.itemsize - 1
        if self._is_open_ended[patterns].any():
            left, right = _find_spaces(codes, left, -1), _find_spaces(codes, right, 1)
            signs = code_points[_restore_indexes(left + 1, edits) - 1]
            keep = ~self._is_substring[patterns] | (signs[:, None] == _TAG_SIGNS).any(axis=1)
            patterns, left, right = patterns[keep], left[keep], right[keep]
        starts, ends = _restore_indexes(left + 1, edits), _restore_indexes(right - 1, edits) + 1
        is_delimited = (code_points[starts - 1] == ord(" ")) & (code_points[ends] == ord(" "))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + len(_TEXT_SEPARATOR)
        offsets = np.cumsum(lengths) - lengths + 1
        indexes = np.searchsorted(offsets, starts, side="right") - 1
        text_offsets = offsets[indexes]
        starts, ends = starts - text_offsets, ends - text_offsets
        return np.column_stack([indexes + first_index, patterns, starts, ends, is_delimited])

    def _encode_text(self, code_points: _IntegerArray) -> tuple[_IntegerArray, list[_Edit]]:
        """Return the codes, and the edits by which their indexes differ from `code_points`."""
        codes = self._table.take(code_points)
        if not codes.all():
            for point in np.unique(code_points[codes == _UNASSIGNED]).tolist():
                self._table[point] = self._get_code(fold_character(chr(point)))
            codes = self._table.take(code_points)

        edits: list[_Edit] = []
        if (sharp_s := np.flatnonzero(codes == _SHARP_S)).size:
            codes[sharp_s] = self._codes["s"]
            codes = _insert_codes(codes, sharp_s + 1, self._codes["s"], edits)
        if (isolated := np.flatnonzero(codes >= self._first_single_character_word)).size:
            codes = _insert_codes(codes, np.sort(np.append(isolated, isolated + 1)), _SPACE, edits)
        codes = _delete_codes(codes, codes == _IGNORED, edits)
        is_space = codes == _SPACE
        return _delete_codes(codes, np.append(False, is_space[1:] & is_space[:-1]), edits), edits

    def _get_code(self, letter: str) -> int:
        default = _SPACE if is_single_character_word(letter) else _OTHER_LETTER
        return self._codes.get(letter, default)


def _insert_codes(
    codes: _IntegerArray, indexes: _IntegerArray, code: int, edits: list[_Edit]
) -> _IntegerArray:
    """Insert `code` before each of the sorted `indexes`, and append that edit to `edits`."""
    edits.append(_Edit(indexes + np.arange(len(indexes)), -1))
    return np.insert(codes, indexes, code)


def _delete_codes(
    codes: _IntegerArray, is_deleted: NDArray[np.bool_], edits: list[_Edit]
) -> _IntegerArray:
    """Delete the codes where `is_deleted`, and append that edit to `edits`."""
    if not (indexes := np.flatnonzero(is_deleted)).size:
        return codes
    edits.append(_Edit(indexes - np.arange(len(indexes)), 1))
    return codes[~is_deleted]


def _restore_indexes(indexes: _IntegerArray, edits: Sequence[_Edit]) -> _IntegerArray:
    """Return what `indexes` were before `edits`."""
    for edit in reversed(edits):
        indexes = indexes + edit.shift * np.searchsorted(edit.indexes, indexes, side="right")
    return indexes


def _find_spaces(codes: _IntegerArray, indexes: _IntegerArray, step: int) -> _IntegerArray:
    """Move each of `indexes` by `step`, which is 1 or -1, until it is at a space."""
    indexes = indexes.copy()
    inside = np.flatnonzero(codes[indexes] != _SPACE)
    for _ in range(_MAX_STEPS):
        if not inside.size:
            return indexes
        indexes[inside] += step
        inside = inside[codes[indexes[inside]] != _SPACE]
    spaces = np.flatnonzero(codes == _SPACE)
    indexes[inside] = spaces[np.searchsorted(spaces, indexes[inside]) - (step < 0)]
    return indexes
