"""What a name without a query matches."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.support import build_post
from hubbub.errors import InvalidInputError
from hubbub.ingest.keyword_matcher import FixedKeywordMatcher, KeywordMatcher
from hubbub.posts import Keyword, Removal
from hubbub.text.masking import mask_names, mask_spans

# Each expected match is in [brackets]. A text without brackets must not match.
CASES = {
    "Doctor Strange": [
        *("[doctor strange]", "saw [#DoctorStrange]!", "[@Doctor_Strange] hi"),
        *("[Doctor Strange]'s cape", "[Doctor Strange]’s", "([DOCTOR  STRANGE])"),
        *("[Doctor\nStrange] and [#doctorstrange]", "😍[Doctor Strange]😍", "[𝐃𝐨𝐜𝐭𝐨𝐫 𝐒𝐭𝐫𝐚𝐧𝐠𝐞]"),
        *("a strange doctor", "Doctor Strangelove", "#DoctorStrangelove"),
        *("I saw the doctor. Strange day", "https://example.org/doctor-strange"),
    ],
    "Dune": [
        *("[Dune]", "[#Dune] [@dune]", "[Dune]: Part Two", "[Dune].Wow", "映画[Dune]を"),
        *("dunes", "Dunedin", "@dune_fan", "#Dune2", "t.co/dune", "www.dune.example"),
        *("https://example.org/?q=dune", "dune@example.org", "[Dune] https://example.org/dune"),
    ],
    "Дюна": ["в [Дюне]", "[ДЮНУ]", "с [Дюной]", "[#Дюна]", "дюнный", "Дюнкерк"],
    "Красная Шапочка": ["о [Красной Шапочке]", "[#КраснаяШапочка]", "красная машина"],
    "Властелин колец": ["жду [Властелина колец]"],
    "Ёлки": ["[елки]", "в [Ёлках]"],
    "Сбербанк": ["в [Сбербанке]", "со [Сбербанком]"],
    "Тинькофф": ["у [Тинькофф]", "в [Тинькоффе]"],
    "Яндекс": ["от [Яндекса]"],
    "Оно": ["[Оно]", "его"],
    "Weißbier": ["[WEISSBIER]", "ein [Weissbier], ein [Weißbier]"],
    "Strasse": ["die [Straße] da"],
    "Amélie": ["[AMÉLIE]", "[Ame\u0301lie]"],
    "Spider-Man": ["[spider man]", "[Spiderman]", "[#SpiderMan]", "spider"],
    "Dr. No": ["[Dr. No]", "[Dr No]"],
    "C++": ["[C++] rocks", "vitamin C"],
    "AT&T": ["[AT&T]", "[#ATT]", "look at t shirts", "at T-Mobile"],
    "Fast & Furious": ["[Fast and Furious]", "[fast&furious]", "[#FastAndFurious]"],
    "Tom and Jerry": ["[Tom & Jerry]", "Tom, Jerry"],
    "H&M": ["[H&M]", "[h & m]", "[#HM]"],
    "Don": ["[Don] is here", "I don't"],
    "Booking.com": ["on [booking.com] now"],
    "#Dune": ["[#dune]", "dune"],
    "流浪地球": ["我看了[流浪地球]电影"],
    "Telefónica": ["[TELEFÓNICA]", "¿[Telefonica]?", "[#telefonica]", "telefónicas"],
    "Société Générale": ["la [Societe Générale]", "[#SocieteGenerale]", "[societe generale]"],
    "L'Oréal": ["chez [L’Oreal]", "[Loréal]", "[#LOreal]"],
    "Orange": ["le réseau d'[Orange]", "qu’[Orange]"],
    "Enel": ["bolletta dell'[Enel]"],
    "Itaú": ["o [Itau] caiu", "[ITAÚ]"],
    "Cœur Vaillant": ["[Coeur Vaillant]"],
    "Año": ["[año]", "ano"],
    "Uber": ["[Uber]", "über"],
    "Schön": ["[schön]", "schon"],
    "أرامكو": ["سهم [ارامكو]", "و[أرامكو]", "ل[أرامكو]", "[أَرامكـــو]", "وبِ[أرامكو]", "[#أرامكو]"],
    "الجزيرة": ["قناة [الجزيره]", "ب[الجزيرة]", "ل[لجزيرة]", "جزيرة"],
    "طيران الإمارات": ["مع [طيران الامارات]", "و[طيران الإمارات]", "[#طيران_الإمارات]"],
    "نون": ["[نون]", "فنون"],
}


@pytest.mark.parametrize("name", CASES)
def test_name_matches_expected_spans(name):
    posts = [build_post(n, re.sub(r"[\[\]]", "", text)) for n, text in enumerate(CASES[name])]
    actual = [post.text for post in posts]
    for index, _, spans in KeywordMatcher([Keyword(name)]).match_posts(posts):
        for start, end in reversed(spans):
            text = actual[index]
            actual[index] = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    assert actual == CASES[name]


def test_name_without_words_is_rejected():
    with pytest.raises(InvalidInputError, match="no word to match"):
        KeywordMatcher([Keyword("!!!")])


def test_phrase_does_not_span_two_posts():
    posts = [build_post(1, "see the Doctor"), build_post(2, "Strange days")]
    assert not KeywordMatcher([Keyword("Doctor Strange")]).match_events(posts).mentions


def test_fixed_matcher_assigns_every_post_and_finds_the_name():
    posts = [build_post(1, "#EvilDead is evil"), build_post(2, "no name")]
    batch = FixedKeywordMatcher("Evil Dead").match_events(posts)
    assert [mention.spans for mention in batch.mentions] == [[(0, 9)], []]


def test_overlapping_names_are_masked_once():
    text = "Evil Dead or Dune?"
    expected = mask_spans(text, [(0, 9), (13, 17)])
    assert "Dead" not in expected
    assert mask_names([text], ["Evil Dead", "Dead", "Dune"]) == [expected]


def test_edit_removes_the_post_from_keywords_that_no_longer_match():
    matcher = KeywordMatcher([Keyword("Dune"), Keyword("Nimbus")])
    batch = matcher.match_events([build_post(1, "Nimbus", revision=2)])
    assert [mention.keyword for mention in batch.mentions] == ["Nimbus"]
    assert batch.removals == [Removal("x", "1", 2, ["Dune"])]


def test_edit_removal_does_not_list_the_tracked_keywords():
    matcher = KeywordMatcher([Keyword("Dune"), Keyword("Nimbus")], covers_tracked=True)
    batch = matcher.match_events([build_post(1, "neither", revision=1, version_ids=["2"])])
    assert batch.removals == [Removal("x", "1", 1, None, version_ids=["2"])]


def test_each_of_many_keywords_matches_only_its_posts():
    names = [f"film{number} {chr(0x4E00 + number)}" for number in range(1000)]
    posts = [build_post(number, f"saw {name} today") for number, name in enumerate(names)]
    mentions = KeywordMatcher(list(map(Keyword, names))).match_events(posts).mentions
    expected = list(zip(posts, names, strict=True))
    assert [(mention.post, mention.keyword) for mention in mentions] == expected


@given(st.lists(st.tuples(st.text(max_size=20), st.text(max_size=20)), max_size=5))
def test_spans_are_exact_for_any_surrounding_text(contexts):
    posts = [build_post(1, f"{before} Nimbus {after}") for before, after in contexts]
    matcher = KeywordMatcher([Keyword("nimbus")], count_unmatched_tags=True)
    mentions = matcher.match_events(posts).mentions
    assert len(mentions) == len(posts)
    for mention, (before, _) in zip(mentions, contexts, strict=True):
        assert (len(before) + 1, len(before) + 7) in mention.spans


def test_unmatched_tags_that_contain_the_name_are_counted_per_post():
    keywords = [Keyword("Southwest", "southwest -airport"), Keyword("Blue Harbor")]
    matcher = KeywordMatcher(keywords, count_unmatched_tags=True)
    texts = [
        "@SouthwestAir hello @southwestair",
        "@SouthwestAir #FlySouthwest",
        "thanks @southwestAIR, and Blue Harbor",
        "Southwest matches already, @SouthwestAir",
        "#southwest airport",
        "southwestern food at https://example.org/#southwestfood",
        "#BlueHarborFest and @the_blue_harbor",
    ]
    matcher.match_events([build_post(number, text) for number, text in enumerate(texts)])
    assert matcher.list_tag_suggestions() == [
        ("Southwest", "@SouthwestAir", 3),
        ("Southwest", "#FlySouthwest", 1),
        ("Blue Harbor", "#BlueHarborFest", 1),
        ("Blue Harbor", "@the_blue_harbor", 1),
    ]
