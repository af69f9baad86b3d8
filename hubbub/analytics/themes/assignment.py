"""Decides which of a keyword's themes each mention belongs to."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from hubbub.analytics.themes.clustering import UNASSIGNED, assign_clusters
from hubbub.analytics.themes.features import WordSpace, WordWeights, compute_cosines
from hubbub.analytics.themes.words import extract_words, list_name_words
from hubbub.storage.theme_assignments import ThemeMention
from hubbub.storage.themes import Theme
from hubbub.text.masking import mask_spans
from hubbub.text.matcher import QuerySet
from hubbub.text.query_parser import parse_query

# The cosine to the examples' centroid from which a post belongs to a saved theme.
MIN_EXAMPLE_COSINE = 0.25
# A post with fewer vocabulary words is a worse example of its theme, however close it is.
MIN_EXAMPLE_WORDS = 7
QUERY_MATCH_SIMILARITY = 1.0


class ThemeAssigner:
    def __init__(self, keyword: str, themes: Sequence[Theme], vocabulary: WordWeights) -> None:
        self._name_words = list_name_words(keyword)
        self._discovered_ids = [theme.id for theme in themes if theme.centroid]
        self._query_ids = [theme.id for theme in themes if theme.query]
        self._queries = QuerySet([parse_query(theme.query) for theme in themes if theme.query])
        examples = {
            theme.id: [extract_words(text, "en", self._name_words) for text in theme.examples]
            for theme in themes
            if theme.examples
        }
        self._example_ids = list(examples)
        self._space = None
        if self._discovered_ids or examples:
            weight = max(vocabulary.values(), default=1.0)
            words = (word for texts in examples.values() for words in texts for word in words)
            self._space = space = WordSpace(dict.fromkeys(words, weight) | vocabulary)
            self._centroids = space.encode_centroids([t.centroid for t in themes if t.centroid])
            self._example_centroids = np.array(
                [space.encode_documents(texts).mean(axis=0) for texts in examples.values()]
            )

    def assign_mentions(self, mentions: Sequence[ThemeMention]) -> list[dict[int, float]]:
        """Return, for each mention, how good an example it is of each of its themes, by id."""
        rows: dict[tuple[str, str | None], int] = {}  # reposts share a row
        row_indexes = [
            rows.setdefault((mask_spans(m.text, m.spans), m.lang), len(rows)) for m in mentions
        ]
        documents = [extract_words(text, lang, self._name_words) for text, lang in rows]
        row_similarities = self._compute_similarities(documents)
        similarities = [dict(row_similarities[row]) for row in row_indexes]
        if self._query_ids:
            for index, query, _ in self._queries.find_matches(mentions):
                similarities[index][self._query_ids[query]] = QUERY_MATCH_SIMILARITY
        count_words = self._space.count_known_words if self._space else len
        # The hash breaks ties, so that only equal texts have equal scores.
        factors = [
            min(count_words(words) / MIN_EXAMPLE_WORDS, 1) + crc32(text.encode()) / 2**42
            for words, (text, _) in zip(documents, rows, strict=True)
        ]
        return [
            {theme_id: similarity * factors[row] for theme_id, similarity in by_theme.items()}
            for by_theme, row in zip(similarities, row_indexes, strict=True)
        ]

    def _compute_similarities(self, documents: Sequence[Sequence[str]]) -> list[dict[int, float]]:
        similarities: list[dict[int, float]] = [{} for _ in documents]
        if self._space is None:
            return similarities
        vectors = self._space.encode_documents(documents)
        nearest, cosines = assign_clusters(vectors, self._centroids)
        for row in np.flatnonzero(nearest != UNASSIGNED).tolist():
            similarities[row][self._discovered_ids[nearest[row]]] = float(cosines[row])
        if self._example_ids:
            cosines = compute_cosines(vectors, self._example_centroids)
            for row, column in np.argwhere(cosines >= MIN_EXAMPLE_COSINE).tolist():
                similarities[row][self._example_ids[column]] = float(cosines[row, column])
        return similarities
