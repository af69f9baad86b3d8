"""Compares the clusters in a sample of mentions with a keyword's discovered themes."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from hubbub.analytics.themes.clustering import find_clusters, find_same_subject
from hubbub.analytics.themes.features import (
    WordSpace,
    WordWeights,
    build_vocabulary,
    get_document_share,
)
from hubbub.analytics.themes.naming import ClusterNamer
from hubbub.analytics.themes.words import extract_words, list_name_words
from hubbub.storage.theme_assignments import ThemeMention
from hubbub.storage.themes import Theme
from hubbub.text.masking import mask_spans

# A cluster whose cosine to every existing theme is lower is a new subject.
MAX_NEW_SUBJECT_COSINE = 0.5
# A subject is emerging if one of its leading words is in this many texts, and is this many times
# as frequent as before. Any small sample has chance clusters, but these rarely pass both tests.
LEADING_WORD_COUNT, MIN_EMERGING_TEXT_COUNT, MIN_EMERGING_LIFT = 3, 8, 5


class Candidate(NamedTuple):
    name: str
    centroid: WordWeights
    share: float  # of the sample's distinct texts
    is_emerging: bool


class Discovery(NamedTuple):
    candidates: list[Candidate]  # the subjects that have no theme, largest first
    confirmed_ids: set[int]  # the themes that have a cluster in the sample
    vocabulary: WordWeights  # extended with the sample's words


def discover_subjects(
    keyword: str, sample: Sequence[ThemeMention], themes: Sequence[Theme], vocabulary: WordWeights
) -> Discovery:
    name_words = list_name_words(keyword)
    # Distinct texts only: one post with many reposts is not a subject.
    languages = {mask_spans(mention.text, mention.spans): mention.lang for mention in sample}
    documents = [extract_words(text, lang, name_words) for text, lang in languages.items()]
    result = Discovery([], set(), build_vocabulary(documents, vocabulary))
    if not result.vocabulary:
        return result
    text_counts = Counter(chain.from_iterable(documents))

    def is_emerging(word: str) -> bool:
        expected_count = get_document_share(vocabulary, word) * len(documents)
        return text_counts[word] >= max(MIN_EMERGING_TEXT_COUNT, MIN_EMERGING_LIFT * expected_count)

    space = WordSpace(result.vocabulary)
    discovered_ids = [theme.id for theme in themes if theme.centroid]
    existing = space.encode_centroids([theme.centroid for theme in themes if theme.centroid])
    namer = ClusterNamer(list(languages), documents, space.get_specificity)
    used_names = {theme.name.casefold() for theme in themes}
    for cluster in find_clusters(space.encode_documents(documents)):
        index = find_same_subject(cluster.centroid, existing, MAX_NEW_SUBJECT_COSINE)
        if index is not None:
            result.confirmed_ids.add(discovered_ids[index])
            continue
        name = namer.name_cluster(cluster.member_indexes)
        if name and name.casefold() not in used_names:
            used_names.add(name.casefold())
            centroid = space.decode_centroid(cluster.centroid)
            share = len(cluster.member_indexes) / len(documents)
            has_emerging_word = any(map(is_emerging, islice(centroid, LEADING_WORD_COUNT)))
            result.candidates.append(Candidate(name, centroid, share, has_emerging_word))
    return result
