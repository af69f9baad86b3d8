"""The base class of trainable estimators, following scikit-learn's conventions.

An estimator is a struct. Its plain fields are options, and fields that end in "_" are fitted state.
Model files store both by name: never rename one, and give a new field a default that preserves the
behavior of older files. Scoring may use only NumPy and SciPy; import training libraries in `_fit`.
"""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta, Struct, field

from hubbub.errors import InvalidInputError
from hubbub.models.base import ProgressCallback, ignore_progress
from hubbub.models.features import preprocessing
from hubbub.models.features.preprocessing import Tokens
from hubbub.models.ngram.weights import softmax
from hubbub.posts import HANDLE_PLACEHOLDER, TARGET_MARKER

Count = Annotated[int, Meta(ge=1, le=5_000_000)]
PositiveFloat = Annotated[float, Meta(gt=0, le=1e6)]
NgramLength = Annotated[int, Meta(ge=1, le=6)]
SkipCount = Annotated[int, Meta(ge=0, le=5)]


def create_array_field() -> Any:
    return field(default_factory=lambda: np.zeros(0, np.float32))


class Estimator(Struct, kw_only=True, dict=True, eq=False):
    has_probabilities: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True
    is_slow_to_fit: ClassVar[bool] = False  # too slow to refit for cross-validation
    required_modules: ClassVar[dict[str, str]] = {}  # for training: module name -> extra

    lang: str
    classes_: list[int] = field(default_factory=list)  # indexes into `posts.SENTIMENTS`

    def fit(
        self, texts: Sequence[str], labels: np.ndarray, progress: ProgressCallback = ignore_progress
    ) -> Self:
        import scipy.linalg  # noqa: F401 (only a library that is loaded can be limited)
        from threadpoolctl import threadpool_limits

        self.__dict__.clear()  # cached properties of an earlier fit
        classes, columns = np.unique(labels, return_inverse=True)
        self.classes_ = classes.tolist()
        # The solvers' matrices are too small to gain from threads, which contend under load.
        with threadpool_limits(1):
            self._fit(self.prepare_texts(texts), columns, progress)
        return self

    def prepare_texts(self, texts: Sequence[str]) -> Sequence[str]:
        """Rewrite the target marker as a handle, which carries no sentiment."""
        return [text.replace(TARGET_MARKER, HANDLE_PLACEHOLDER) for text in texts]

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        """Fit to `texts`. `columns` holds each text's class as an index into `classes_`."""
        raise NotImplementedError

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        """Return logits, with one row per text and one column per entry of `classes_`."""
        raise NotImplementedError

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        """Return the model's n-grams, and their weights with one column per class."""
        raise NotImplementedError

    def get_warnings(self, text_count: int) -> list[str]:
        """Return warnings for the user after a fit to `text_count` texts."""
        return []

    def predict_scores(self, texts: Sequence[str]) -> np.ndarray:
        """Return a score per text and class: a probability, if `has_probabilities`."""
        return softmax(self.decision_function(texts))

    def select_labels(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(np.array(self.classes_, np.int8)[scores.argmax(axis=1)])

    def tokenize_texts(
        self, texts: Sequence[str], progress: ProgressCallback = ignore_progress
    ) -> list[Tokens]:
        pipeline = preprocessing.get_pipeline(self.lang)
        docs: list[Tokens] = []
        for start in range(0, len(texts), 2000):
            progress("Preprocessing", start, len(texts))
            docs.extend(map(pipeline, texts[start : start + 2000]))
        return docs


def require_ngrams(ngrams: list[str]) -> list[str]:
    if not ngrams:
        raise InvalidInputError(
            "No word occurs often enough in these texts to be a feature. "
            "Add more texts, and check `lang` and `text_column`."
        )
    return ngrams


def get_sample_size_warnings(text_count: int, entry_count: int) -> list[str]:
    if text_count >= 10 * entry_count:
        return []
    return [
        f"Warning: {text_count:,} texts for {entry_count:,} lexicon entries is fewer than ten "
        "examples per entry, so many weights are unreliable. plusminus may be more accurate."
    ]


def select_validation_rows(size: int) -> np.ndarray:
    """Return a mask of the rows to use for early stopping. It selects none if `size` < 500."""
    if size < 500:
        return np.zeros(size, bool)
    return np.random.default_rng(0).permutation(size) < min(size // 10, 5000)
