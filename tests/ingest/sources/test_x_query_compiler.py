import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.support import build_post
from hubbub.errors import InvalidInputError
from hubbub.ingest.keyword_matcher import KeywordMatcher
from hubbub.ingest.sources.x.query_compiler import compile_search_queries, compile_stream_rules
from hubbub.posts import Keyword
from tests.fakes.x_rules import compile_rule

WORDS = st.sampled_from(["red", "green", "blue", "grey"])
QUERIES = st.recursive(
    WORDS | st.sampled_from(['"red green"', "lang:en", "lang:de", "from:fan1"]),
    lambda part: (
        st.builds("({} {})".format, part, part)
        | st.builds("({} OR {})".format, part, part)
        | st.builds("({} -{})".format, part, part)
    ),
    max_leaves=6,
)


def matches_any_rule(rules, text, lang="en"):
    fields = {"id": "1", "indexed_text": text, "lang": lang, "username": "fan1"}
    return any(compile_rule(rule)(fields) for rule in rules)


@given(QUERIES, st.lists(st.lists(WORDS, max_size=3), min_size=8, max_size=8))
def test_rules_match_what_the_query_does(query, texts):
    keyword = Keyword("Film", f"film {query}")
    for words in texts:
        text = " ".join(["film", *words])
        expected = bool(KeywordMatcher([keyword]).match_events([build_post(1, text)]).mentions)
        assert matches_any_rule(compile_stream_rules(keyword), text) == expected, text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Evil Dead", "Saw #EvilDead"),
        ("Spider-Man", "spiderman was fun"),
        ("Дюна", "Посмотрел Дюну"),
        ("Дюна", "Всё о #Дюне"),
        ("Чёрная пантера", "Сходили на Черную пантеру"),
        ("Love OR Money", "love or money, tonight"),
    ],
)
def test_word_forms_are_listed(name, text):
    assert matches_any_rule(compile_stream_rules(Keyword(name)), text)
    assert not matches_any_rule(compile_stream_rules(Keyword(name)), "love, and a dead spider")


def test_a_long_query_is_split_within_the_limits_and_loses_nothing():
    names = [f"character{n}" for n in range(150)]
    keyword = Keyword("Cast", f"({' OR '.join(names)}) -spoiler")
    for rules, limit in [
        (compile_stream_rules(keyword, 25), 1024),
        (compile_search_queries(keyword), 512),
    ]:
        assert len(rules) > 1
        assert max(map(len, rules)) <= limit
    assert all(matches_any_rule(compile_stream_rules(keyword), name) for name in names[::7])
    assert not matches_any_rule(compile_stream_rules(keyword), "character9 spoiler")


def test_a_query_that_needs_too_many_rules_is_refused():
    pairs = " ".join(f"((a{n} b{n}) OR (c{n} d{n}))" for n in range(12))
    with pytest.raises(InvalidInputError, match="Split it"):
        compile_stream_rules(Keyword("Huge", pairs))


@pytest.mark.parametrize(("code", "x_code"), [("he", "iw"), ("id", "in"), ("zh", "zh-TW")])
def test_language_codes_are_translated(code, x_code):
    assert matches_any_rule(compile_stream_rules(Keyword("A", f"film lang:{code}")), "film", x_code)
    rules = compile_stream_rules(Keyword("A", f"film -lang:{code}"))
    assert matches_any_rule(rules, "film")
    assert not matches_any_rule(rules, "film", x_code)


def test_a_query_of_only_a_prefix_is_refused():
    with pytest.raises(InvalidInputError, match="needs a whole word"):
        compile_stream_rules(Keyword("Trailer", "trail*"))
