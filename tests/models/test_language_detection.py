import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.models.language_detection import detect_languages, resolve_languages
from hubbub.models.language_tags import parse_language_tag
from hubbub.models.language_vocabulary import LANGUAGES, Vocabulary, build_vocabulary, extract_words
from hubbub.polars_compat import pl
from hubbub.posts import TARGET_MARKER

POSTS = {
    "en": [
        "so good",
        "@united you guys suck!",
        f"{TARGET_MARKER} you guys suck!",
        "you guys lost my luggage",
        "Honestly not bad",
        "my seat pic.twitter.com/aBcDeFgHiJ",
        "Delayed again pic.twitter.com/xQ3zLaPo9e",
        "RT @someone: cannot wait to see this with my friends tonight https://t.example/abc",
        "#BestFilmEver",
        "😍😍",
        "",
    ],
    "de": ["sehr gut", "Ich habe den neuen Trailer gesehen und bin nicht überzeugt #Nimbus"],
    "ru": ["очень круто", "Сходили вчера на Nimbus, ничего особенного"],
    "es": ["qué aburrida", "no me gusta nada esta película"],
    "fr": ["trop nul", "le film est vraiment magnifique"],
    "pt": ["muito ruim", "perderam a minha mala de novo"],
    "it": ["che schifo", "il treno è ancora in ritardo"],
    "ar": ["فيلم رائع", "الخدمة وحشة اوي ومحدش بيرد"],
    "uk": ["дуже гарний фільм", "Так, я тебе люблю, мама, давай завтра говорити про кіно"],
    "bg": ["Това е първият добър филм тази година"],
    "nl": ["ik vond de film echt heel erg goed"],
    "tr": ["bu film gerçekten çok güzeldi"],
    "fa": ["این فیلم خیلی خوب بود"],
    "ja": ["この映画は本当に面白かったです the best film of the year"],
}
ALL_TEXTS = [text for texts in POSTS.values() for text in texts]


@pytest.mark.parametrize("lang", POSTS)
def test_short_posts_are_detected(lang):
    assert detect_languages(POSTS[lang]) == [lang] * len(POSTS[lang])


@pytest.mark.parametrize(
    ("tag", "lang"),
    [("en-US", "en"), ("DE", "de"), ("rus", "ru"), ("in", "id"), ("Russian", "ru")]
    + [("spa", "es"), ("pt_BR", "pt"), ("arz", "ar")]
    + [(tag, None) for tag in ("und", "zxx", "qme", "", None, "12")],
)
def test_tags_are_parsed(tag, lang):
    assert parse_language_tag(tag) == lang


def test_only_a_valid_tag_overrides_detection():
    text = "Ich habe den Film gestern gesehen"
    assert resolve_languages([text] * 3, ["fr", "und", None]) == ["fr", "de", "de"]


@given(st.lists(st.text() | st.sampled_from(ALL_TEXTS), max_size=6))
def test_detection_does_not_depend_on_the_batch(texts):
    assert detect_languages(texts) == [detect_languages([text])[0] for text in texts]


def test_a_built_vocabulary_scores_each_language_by_its_words():
    corpora = {lang: [f"shared word{lang} {n}" for n in range(5)] for lang in LANGUAGES}
    words = extract_words(pl.Series([*(f"word{lang} shared unseen" for lang in LANGUAGES), ""]))
    scores = Vocabulary(build_vocabulary(corpora)).score_words(words)
    assert scores.log_likelihoods[:-1].argmax(axis=1).tolist() == list(range(len(LANGUAGES)))
    assert scores.native_counts[0].tolist() == [2, 1, 1, 1, 1, 1, 1, 1]
    assert scores.word_counts.tolist() == [3] * len(LANGUAGES) + [0]
