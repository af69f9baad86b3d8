"""The .hubbub format: a signature, then MessagePack compressed and checksummed by zlib.

It holds data only, so loading runs no code.

Every later release must read what this one writes. Add fields with defaults; increase
FORMAT_VERSION only for a change that earlier releases would misread.
"""

import hashlib
import io
import zlib
from datetime import datetime

import msgspec
import numpy as np
from msgspec import Struct, field

from hubbub.errors import InvalidInputError, get_first_line

SIGNATURE = b"HUBBUB MODEL\n"
FORMAT_VERSION = 1
MAX_UNCOMPRESSED_BYTES = 1 << 29


class Predictions(Struct, eq=False):
    """A model's output on labeled texts. Classes are indexes into `posts.SENTIMENTS`."""

    y_true: np.ndarray = field(name="truth")
    y_pred: np.ndarray = field(name="predicted")
    # One column per sentiment: probabilities, or lexicon sums.
    scores: np.ndarray = field(name="strengths")
    posts_per_second: float


class TrainingRecord(Struct, eq=False):
    trained_at: datetime = field(name="at")
    seconds: float
    text_count: int = field(name="texts")
    fingerprints: np.ndarray  # of the training texts, sorted and distinct
    on_train: Predictions  # on a sample of the training texts
    on_test: Predictions | None
    # For each fingerprint, the probabilities from a model that was trained without that text.
    out_of_fold: np.ndarray | None = None


class ModelFile(Struct, kw_only=True, eq=False):
    format: int = FORMAT_VERSION
    method: str
    languages: list[str]
    classes: list[int]
    thresholds: dict[str, float] = field(default_factory=dict)
    state: bytes  # the packed estimator, which is unpacked on first use
    training: TrainingRecord | None = None
    version: str = ""

    def compute_version(self) -> str:
        """Return a short hash of every field that affects scores."""
        scoring_fields = (self.method, self.languages, self.classes, self.thresholds, self.state)
        return hashlib.sha256(pack_value(scoring_fields)).hexdigest()[:8]


class _Header(Struct):
    format: int


def pack_value(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack_value[T](packed: bytes, value_type: type[T], source: str) -> T:
    try:
        return msgspec.msgpack.decode(packed, type=value_type, dec_hook=_unpack_array)
    except (msgspec.DecodeError, ValueError, EOFError) as error:
        raise _create_corrupt_file_error(source, get_first_line(error)) from None


def encode_model_file(file: ModelFile) -> bytes:
    if len(body := pack_value(file)) > MAX_UNCOMPRESSED_BYTES:
        raise InvalidInputError("The model is over 512 MB. Train it with fewer features.")
    return SIGNATURE + zlib.compress(body, 1)


def decode_model_file(content: bytes, source: str) -> ModelFile:
    if not content.startswith(SIGNATURE):
        raise InvalidInputError(f"{source} is not a Hubbub model. Check the file, or train one.")
    decompressor = zlib.decompressobj()
    try:
        body = decompressor.decompress(content[len(SIGNATURE) :], MAX_UNCOMPRESSED_BYTES + 1)
    except zlib.error:
        raise _create_corrupt_file_error(source, "checksum mismatch") from None
    if not decompressor.eof:
        raise _create_corrupt_file_error(source, "truncated, or over 512 MB uncompressed")
    if unpack_value(body, _Header, source).format > FORMAT_VERSION:
        raise InvalidInputError(f"{source} requires a newer Hubbub. Upgrade Hubbub.")
    return unpack_value(body, ModelFile, source)


def _create_corrupt_file_error(source: str, reason: str) -> InvalidInputError:
    return InvalidInputError(f"{source} is corrupt ({reason}). Copy it again or retrain it.")


def _pack_array(array: np.ndarray) -> bytes:
    packed = io.BytesIO()
    np.save(packed, array, allow_pickle=False)
    return packed.getvalue()


def _unpack_array(value_type: type, packed: bytes) -> np.ndarray:
    array: np.ndarray = np.load(io.BytesIO(packed), allow_pickle=False)
    return array
