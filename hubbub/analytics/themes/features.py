"""Represents a post as a sparse vector over a keyword's vocabulary.

Each word contributes to the vocabulary words with a similar multilingual embedding, so synonyms,
inflections and translations overlap. Only distinct words are embedded, never whole posts.
"""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from math import exp, log, sqrt
from typing import cast

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, vstack

from hubbub.analytics.themes.words import GENERIC_ANCHORS
from hubbub.models.pretrained import load_pretrained
from hubbub.models.pretrained.balanced import BalancedModel

type Document = Sequence[str]  # a post's distinct content words
type WordWeights = dict[str, float]
type Matrix = NDArray[np.float32]

MAX_SAMPLE_WORDS = 2500
MAX_VOCABULARY_SIZE = 4000
MIN_DOCUMENT_FREQUENCY = 3
# Together, these bound the time spent on embedding words outside the vocabulary.
MAX_UNKNOWN_WORDS_PER_CALL, MIN_UNKNOWN_WORD_SHARE = 600, 1 / 2000
MIN_WORD_SIMILARITY = 0.5
# A word's weight falls from 1 to 0 as its similarity to a generic word crosses this range.
GENERIC_SIMILARITY_RANGE = (0.4, 0.7)
# A component of the average post is scaled down to this share of that post's length. Otherwise
# words that most posts contain, such as an airline's "flight", would dominate every distance.
MAX_MEAN_COMPONENT = 0.14
MAX_CENTROID_WORDS = 300

_embedding_cache: LRUCache[str, Matrix] = LRUCache(20_000)
_embedding_lock = threading.Lock()


def build_vocabulary(documents: Sequence[Document], previous: WordWeights) -> WordWeights:
    """Return `previous` extended with the frequent words of `documents`, weighted by sqrt(IDF)."""
    frequencies = Counter(chain.from_iterable(documents))
    # A new word was absent from the earlier samples too. The rarest word's share gives their size.
    document_count = len(documents) + 1
    if previous:
        rarest = max(previous, key=previous.__getitem__)
        document_count += round(MIN_DOCUMENT_FREQUENCY / get_document_share(previous, rarest))
    frequent = {
        word: previous.get(word) or round(sqrt(log(document_count / count)), 3)
        for word, count in frequencies.most_common(MAX_SAMPLE_WORDS)
        if count >= MIN_DOCUMENT_FREQUENCY
    }
    # A low weight means a frequent word, so the rarest previous words are dropped first.
    retained = sorted(previous.keys() - frequent.keys(), key=lambda word: (previous[word], word))
    return frequent | {w: previous[w] for w in retained[: MAX_VOCABULARY_SIZE - len(frequent)]}


def get_document_share(vocabulary: Mapping[str, float], word: str) -> float:
    """Return the share of all sampled documents that had `word` when it joined `vocabulary`."""
    return exp(-(vocabulary[word] ** 2)) if word in vocabulary else 0.0


class WordSpace:
    def __init__(self, vocabulary: Mapping[str, float]) -> None:
        self._words = sorted(vocabulary)
        self._indexes = {word: index for index, word in enumerate(self._words)}
        self._unknown_word_weight = max(vocabulary.values(), default=1.0)
        embeddings = _embed_words([*self._words, *GENERIC_ANCHORS])
        self._mean = embeddings.mean(axis=0)
        centered = _normalize_rows(embeddings - self._mean)
        self._basis, self._anchors = np.split(centered, [len(self._words)])
        self._specificity = self._compute_specificity(self._basis)
        weights = np.array([vocabulary[word] for word in self._words], np.float32)
        self._word_vectors = self._project_words(self._basis, weights)
        document_shares = np.array(
            [get_document_share(vocabulary, word) for word in self._words], np.float32
        )
        [mean] = _normalize_rows((document_shares @ self._word_vectors)[None])
        self._damping = diags_array(MAX_MEAN_COMPONENT / np.maximum(mean, MAX_MEAN_COMPONENT))

    def get_specificity(self, word: str) -> float:
        """Return 1 for a subject word, and 0 for an opinion word or one outside the vocabulary."""
        return float(self._specificity[self._indexes[word]]) if word in self._indexes else 0.0

    def count_known_words(self, document: Document) -> int:
        return sum(word in self._indexes for word in document)

    def encode_documents(self, documents: Sequence[Document]) -> csr_array:
        """Return one row per document: of unit length, or zero if no word is recognized."""
        unknown = Counter(w for w in chain.from_iterable(documents) if w not in self._indexes)
        extra_words = [
            word
            for word, count in unknown.most_common(MAX_UNKNOWN_WORDS_PER_CALL)
            if count >= MIN_UNKNOWN_WORD_SHARE * len(documents)
        ]
        indexes = self._indexes | {w: i for i, w in enumerate(extra_words, len(self._words))}
        word_vectors = self._word_vectors
        if extra_words:
            embeddings = _normalize_rows(_embed_words(extra_words) - self._mean)
            extra_vectors = self._project_words(embeddings, self._unknown_word_weight)
            word_vectors = vstack([word_vectors, extra_vectors], format="csr")
        rows = [[indexes[word] for word in document if word in indexes] for document in documents]
        columns = np.fromiter(chain.from_iterable(rows), np.int32)
        row_starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        occurrences = csr_array(
            (np.ones(len(columns), np.float32), columns, row_starts), (len(rows), len(indexes))
        )
        return _normalize_sparse_rows(occurrences @ word_vectors @ self._damping)

    def encode_centroids(self, centroids: Sequence[Mapping[str, float]]) -> Matrix:
        matrix = np.zeros((len(centroids), len(self._words)), np.float32)
        for row, centroid in zip(matrix, centroids, strict=True):
            for word in centroid.keys() & self._indexes.keys():
                row[self._indexes[word]] = centroid[word]
        return matrix

    def decode_centroid(self, vector: Matrix) -> WordWeights:
        """Return the largest components by word, which stay valid when the vocabulary changes."""
        largest = np.argsort(-vector)[:MAX_CENTROID_WORDS]
        return {self._words[i]: round(float(vector[i]), 4) for i in largest if vector[i] > 0}

    def _compute_specificity(self, embeddings: Matrix) -> Matrix:
        low, high = GENERIC_SIMILARITY_RANGE
        similarity = (embeddings @ self._anchors.T).max(axis=1)
        return np.asarray(np.clip((high - similarity) / (high - low), 0, 1))

    def _project_words(self, embeddings: Matrix, weights: Matrix | float) -> csr_array:
        overlap = np.maximum(embeddings @ self._basis.T - MIN_WORD_SIMILARITY, 0)
        # 1 for a vocabulary word; lower for an unknown word with only a distant neighbor.
        closeness = overlap.max(axis=1, initial=0) / (1 - MIN_WORD_SIMILARITY)
        scales = weights * closeness * self._compute_specificity(embeddings)
        return csr_array(_normalize_rows(overlap) * scales[:, None])


def compute_cosines(vectors: csr_array | Matrix, centroids: Matrix) -> Matrix:
    """Return the cosine of each row of `vectors`, which have unit length, to each centroid."""
    return np.asarray(vectors @ _normalize_rows(centroids).T)


def compute_centroid_cosines(left: Matrix, right: Matrix) -> Matrix:
    return compute_cosines(_normalize_rows(left), right)


def embed_texts(texts: Sequence[str]) -> Matrix:
    """Embed with the default model, whichever model scored the mentions."""
    return cast("BalancedModel", load_pretrained("balanced")).embed(texts)


def _embed_words(words: Sequence[str]) -> Matrix:
    with _embedding_lock:
        vectors = {word: _embedding_cache[word] for word in words if word in _embedding_cache}
        if missing := [word for word in dict.fromkeys(words) if word not in vectors]:
            for word, vector in zip(missing, embed_texts(missing), strict=True):
                vectors[word] = _embedding_cache[word] = vector.copy()
    return np.array([vectors[word] for word in words], np.float32)


def _normalize_rows(matrix: Matrix) -> Matrix:
    return np.asarray(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9))


def _normalize_sparse_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-9)) @ matrix)
