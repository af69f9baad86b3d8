"""Query syntax, semantics and targets."""

from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.support import build_post
from hubbub.errors import InvalidInputError
from hubbub.ingest.keyword_matcher import KeywordMatcher
from hubbub.posts import Keyword
from hubbub.text.matcher import QuerySet
from hubbub.text.query_parser import (
    And,
    From,
    IsRepost,
    Lang,
    Near,
    Not,
    Or,
    Phrase,
    Prefix,
    Tag,
    extend_keyword_query,
    parse_query,
    validate_keyword_query,
)
from hubbub.text.query_widening import needs_local_match, widen_query
from hubbub.text.targets import list_name_terms


def find_mentions(query, posts, name="k", **options):
    return KeywordMatcher([Keyword(name, query)], **options).match_events(posts).mentions


@pytest.mark.parametrize(
    ("query", "expected", "others"),
    [
        ("dune film", ["film of #Dune"], ["dune", "film"]),
        ("dune film OR arrakis", ["arrakis", "dune film"], ["dune"]),
        ("dune (film OR book)", ["dune book"], ["book"]),
        ("dune -sand -(buggy ride)", ["dune", "dune buggy"], ["sand dune", "ride a dune buggy"]),
        ('"part two"', ["Part Two!"], ["two part"]),
        ("«часть вторая»", ["в части второй"], ["вторая"]),
        ("#dune", ["#Dune"], ["dune", "@dune", "#dunes"]),
        ("@dune", ["hi @Dune"], ["#dune", "@dune_fan"]),
        ("$DUNE", ["buy $dune"], ["dune"]),
        ("dune or sand", ["dune or sand"], ["dune"]),
        ("🍿", ["yes🍿"], ["yes"]),
        ("résumé -resume", ["my résumé"], ["resume play"]),
        ("delay*", ["delay", "DELAYED!", "#delays"], ["undelayed", "example.org/delays"]),
        ("@southwest*", ["@SouthwestAir"], ["#SouthwestAir", "southwestern"]),
        ("dune -spoil*", ["dune"], ["dune spoilers"]),
        ("apple NEAR/2 phone", ["apple phone", "phone, by the Apple"], ["apple a b c phone"]),
        ("apple NEAR/1 phone", ["apple doesn't phone", "apple a b c apple phone"], ["apple"]),
        ("very NEAR/0 very", ["very very"], ["very", "very good very"]),
        ('(ash OR "sea bay") NEAR/0 cod* fish', ["fish: sea bay codes"], ["ash codes"]),
        ("ash NEAR/0 bay NEAR/0 cod", ["ash bay cod"], ["ash bay x cod"]),
        ("apple -(apple NEAR/1 pie)", ["apple store had pie"], ["apple cream pie"]),
        ('"M*A*S*H" OR "NEAR"', ["M*A*S*H", "near"], ["mash"]),
    ],
)
def test_query_matches_expected_texts(query, expected, others):
    validate_keyword_query("k", query)
    posts = [build_post(number, text) for number, text in enumerate(expected + others)]
    assert [mention.post.text for mention in find_mentions(query, posts)] == expected


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("from:ANN", "1"),
        ("nimbus -from:@ann", "23"),
        ("nimbus lang:de", "2"),
        ("nimbus is:retweet", "3"),
        ("nimbus -is:retweet", "12"),
    ],
)
def test_field_operators(query, expected_ids):
    posts = [
        build_post(1, author="Ann"),
        build_post(2, lang="de-AT"),
        build_post(3, is_repost=True),
    ]
    assert "".join(mention.post.id for mention in find_mentions(query, posts)) == expected_ids


def test_lang_uses_the_detected_language_without_modifying_the_post():
    posts = [build_post(1, lang=None)]
    [mention] = find_mentions("nimbus lang:de", posts, resolve_languages=lambda texts, tags: ["de"])
    assert mention.post.lang is None


@pytest.mark.parametrize(
    ("name", "query", "text", "expected"),
    [
        ("Dune", "dune (love OR hate)", "I love Dune", ["Dune"]),
        ("Dune", "(love OR hate) dune", "I hate #Dune", ["#Dune"]),
        ("Dune", "love NEAR/3 dune", "I love Dune a b c d Dune", ["Dune", "Dune"]),
        ("Dune", "(dune OR arrakis) (love OR hate)", "love Arrakis", ["Arrakis"]),
        ("Dune", "(love OR hate) arrakis", "love Arrakis in Dune", ["Arrakis", "Dune"]),
        ("Dune", '"love dune" OR "hate dune"', "I love Dune", ["Dune"]),
        ("Dune", "great dune*", "great #DunePartTwo", ["#DunePartTwo"]),
        ("Southwest", "southwest OR @SouthwestAir", "@SouthwestAir why", ["@SouthwestAir"]),
        ("Love Actually", '"love actually" love', "love Love Actually", ["Love Actually"]),
        ("Doctor Strange", "doctor strange bad", "bad strange doctor", ["strange", "doctor"]),
        ("United Airlines", "united (delay OR airlines)", "United delay", ["United"]),
        ("NASA", "from:fan1 (love OR hate)", "we love space", []),
        ("Film", '"evil dead" OR (ash chainsaw)', "Evil Dead: ash is evil", ["Evil Dead"]),
    ],
)
def test_spans_contain_only_the_target(name, query, text, expected):
    [mention] = find_mentions(query, [build_post(1, text)], name)
    assert [text[start:end] for start, end in mention.spans] == expected


def test_query_set_without_names_reports_every_matched_term():
    queries = QuerySet([parse_query("dune (love OR hate) -sand")])
    assert list(queries.find_matches([build_post(1, "love Dune")])) == [(0, 0, [(0, 4), (5, 9)])]


@pytest.mark.parametrize(
    ("query", "caret_index", "message"),
    [
        ("dune (film", 5, "never closed"),
        ("dune film)", 9, "closes nothing"),
        ('dune "part two', 5, "quote is never closed"),
        ("dune OR", 7, "needs a word"),
        ("dune ()", 6, "needs a word"),
        ("dune AND film", 5, "space already means AND"),
        ("dune - sand", 5, "minus must touch"),
        ("-sand", 0, "every post"),
        ("dune OR -sand", 8, "every post"),
        ("dune lang:", 5, "language code"),
        ("d*", 0, "at least 2 letters"),
        ("dune NEAR/3", 11, "needs a word"),
        ("NEAR/3 dune", 0, "needs a word"),
        ("dune NEAR/101 film", 5, "0 to 100"),
        ("dune NEAR/3 -film", 5, "Each side"),
        ("(a b) NEAR/3 c", 6, "Each side"),
        ("(" * 40 + "a" + ")" * 40, 33, "deeper than 32"),
    ],
)
def test_syntax_error_has_a_caret_at_its_position(query, caret_index, message):
    with pytest.raises(InvalidInputError, match=message) as raised:
        parse_query(query)
    _, excerpt, caret_line = str(raised.value).splitlines()
    assert caret_line.index("^") - excerpt.index(query[:20]) == caret_index


@pytest.mark.parametrize(
    "operator",
    [
        *("has:links", "Title:dune", "NEAR", "NEAR/x", "NEAR/3f", "ONEAR/3", "W/3", "ADJ2", "XOR"),
        *("AROUND(3)", '"a b"~5', "film~", "film^2", "+film", "{Film}", "a|b", "*ilm", "f?lm"),
    ],
)
def test_unknown_operator_is_rejected(operator):
    with pytest.raises(InvalidInputError, match="Unknown operator"):
        validate_keyword_query("k", f"dune {operator} sand")


def test_stored_query_with_an_unknown_operator_still_matches_it_as_words():
    assert find_mentions("dune W/3 film", [build_post(1, "dune w 3 film")])


QUERY_FRAGMENTS = [*'()-" #@:*\\ж', "OR", "a", "ab", "from", "lang:en", " NEAR/1 "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(QUERY_FRAGMENTS)).map("".join))
def test_any_text_parses_or_raises_invalid_input(source):
    with suppress(InvalidInputError):
        assert len(find_mentions(source, [build_post(1, "a ж")])) <= 1


WORDS = ["ash", "bay", "cod"]
words = st.sampled_from(WORDS)
word_terms = st.builds(Phrase, words) | st.builds(Prefix, words)
trees = st.recursive(
    word_terms
    | st.builds(Near, st.tuples(word_terms, word_terms), st.integers(0, 2))
    | st.builds(Tag, st.just("#"), words)
    | st.sampled_from([Phrase("ash bay"), From("fan0"), Lang("de"), IsRepost()]),
    lambda parts: (
        st.builds(Not, parts)
        | st.builds(And, st.tuples(parts, parts))
        | st.builds(Or, st.tuples(parts, parts))
    ),
    max_leaves=6,
)
posts = st.builds(
    build_post,
    st.integers(0, 1),
    st.lists(st.sampled_from([*WORDS, "#ash", "#cod", "ashy"]), max_size=5).map(" ".join),
    lang=st.sampled_from(["en", "de"]),
    is_repost=st.booleans(),
)


def format_query(query):
    match query:
        case Phrase(text):
            return f'"{text}"'
        case Prefix(text):
            return f"{text}*"
        case Tag(sign, text):
            return sign + text
        case From(author):
            return f"from:{author}"
        case Lang(code):
            return f"lang:{code}"
        case Not(part):
            return f"-({format_query(part)})"
        case Near(parts, distance):
            return f" NEAR/{distance} ".join(map(format_query, parts))
        case And(parts) | Or(parts):
            return f"({(' OR ' if isinstance(query, Or) else ' ').join(map(format_query, parts))})"
    return "is:retweet"


def evaluate_query(query, post):
    """The reference semantics, without the scanner."""
    tokens = post.text.replace("#", "").split()
    match query:
        case Phrase(text):
            return f" {text} " in f" {' '.join(tokens)} "
        case Prefix(text):
            return any(token.startswith(text) for token in tokens)
        case Tag(sign, text):
            return sign + text in post.text.split()
        case From(author):
            return post.author == author
        case Lang(code):
            return post.lang == code
        case Not(part):
            return not evaluate_query(part, post)
        case Near(parts, distance):
            indexes = [
                [n for n, token in enumerate(tokens) if evaluate_query(part, build_post(1, token))]
                for part in parts
            ]
            return any(0 < abs(left - right) <= distance + 1 for left, right in product(*indexes))
        case And(parts) | Or(parts):
            combine = any if isinstance(query, Or) else all
            return combine(evaluate_query(part, post) for part in parts)
    return post.is_repost


@given(trees)
def test_formatted_query_parses_back(tree):
    query = And((Lang("en"), tree))
    assert parse_query(format_query(query)) == query


@settings(max_examples=100)
@given(st.lists(trees, max_size=3), st.lists(posts, max_size=6), st.booleans())
def test_query_set_agrees_with_the_reference_semantics(trees, posts, use_names):
    queries = [query for tree in trees for query in (tree, And((tree, Phrase("cod"))))]
    query_set = QuerySet(queries, ["Ash"] * len(queries) if use_names else None)
    assert [(index, query) for index, query, _ in query_set.find_matches(posts)] == [
        (post_index, query_index)
        for post_index, post in enumerate(posts)
        for query_index, query in enumerate(queries)
        if evaluate_query(query, post)
    ]


@settings(max_examples=100)
@given(trees, st.lists(posts, max_size=6))
def test_widened_query_matches_a_superset(tree, posts):
    widened = widen_query(tree)
    if not needs_local_match(tree):
        assert widened == tree
    elif widened is not None:
        assert not needs_local_match(widened)
        assert all(evaluate_query(widened, post) for post in posts if evaluate_query(tree, post))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("apple NEAR/5 phone", "apple phone"),
        ("dune trail* -spoil* -(sand NEAR/1 buggy) -toy", "dune -toy"),
        ("dune OR arrak*", None),
    ],
)
def test_widened_query_keeps_every_exact_term(query, expected):
    assert widen_query(parse_query(query)) == (expected and parse_query(expected))


@pytest.mark.parametrize(
    "name", ["Dune", "NEAR", "#Dune", "Doctor Strange", 'The "Big" One\\', "C++"]
)
def test_extended_query_keeps_the_terms_of_the_name(name):
    extended = parse_query(extend_keyword_query(name, None, "@extra"))
    assert set(extended.parts) == {*list_name_terms(name), Tag("@", "extra")}
