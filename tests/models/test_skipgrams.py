from collections import Counter
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from hubbub.models.features import skipgrams
from hubbub.models.features.skipgrams import NgramIndex, find_frequent_ngrams

documents = st.lists(st.lists(st.sampled_from("abcd"), max_size=9), max_size=6)


def enumerate_ngrams(doc, n, skips):
    return Counter(
        " ".join(doc[index] for index in indexes)
        for length in range(1, n + 1)
        for indexes in combinations(range(len(doc)), length)
        if indexes[-1] - indexes[0] + 1 - length <= skips
    )


@given(documents, st.integers(1, 4), st.integers(0, 3))
def test_counts_match_exhaustive_enumeration(monkeypatch, docs, n, skips):
    monkeypatch.setattr(skipgrams, "_TOKEN_BATCH_SIZE", 7)
    expected = [enumerate_ngrams(doc, n, skips) for doc in docs]
    ngrams = find_frequent_ngrams(docs, n=n, skips=skips, limit=10_000, min_count=1)
    assert set(ngrams) == set(sum(expected, Counter()))
    subset = ngrams[::2]  # some n-grams then lack their prefixes
    counts = NgramIndex(subset, skips).count(docs).toarray().tolist()
    assert counts == [[item[ngram] for ngram in subset] for item in expected]


def test_the_most_frequent_come_first_and_rare_ones_are_dropped():
    docs = [["a", "b"]] * 3 + [["a", "c"], ["c"], ["d"]]
    assert find_frequent_ngrams(docs, n=2, limit=3, min_count=2) == ["a", "b", "a b"]
    assert find_frequent_ngrams(docs, n=2, limit=9, min_count=2) == ["a", "b", "a b", "c"]


def test_a_longer_entry_consumes_its_words_but_not_those_it_skips():
    ngrams = NgramIndex(["not good", "good", "very"], skips=1)
    doc = ["not", "very", "good", "but", "good"]
    assert ngrams.count([doc], longest_only=True).toarray().tolist() == [[1, 1, 1]]
