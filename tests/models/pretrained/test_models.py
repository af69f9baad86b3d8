"""What both pretrained models guarantee, on made-up posts."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.models.pretrained import PRETRAINED_MODEL_NAMES, load_pretrained
from hubbub.models.pretrained.fast import LANGUAGES, WEIGHTS_DIRECTORY
from hubbub.posts import SENTIMENTS, TARGET_MARKER
from hubbub.text.masking import mask_name

# A negative, a neutral and a positive post. `_` is the target.
UNAMBIGUOUS_POSTS = {
    "en": (
        "_ was awful, a boring waste of an evening",
        "_ opens on Friday in 300 cinemas",
        "I loved every minute of _, what a wonderful film",
    ),
    "de": (
        "_ war schrecklich, so ein langweiliger Mist",
        "_ startet am Freitag in 300 Kinos",
        "_ ist einfach großartig, ich liebe diesen Film",
    ),
    "ru": (
        "_ ужасный и скучный фильм, ненавижу такое",
        "_ выходит в пятницу в 300 кинотеатрах",
        "_ просто прекрасный фильм, я в восторге",
    ),
    "es": (
        "_ es horrible, qué película tan aburrida",
        "_ se estrena el viernes en 300 cines",
        "Me encantó _, una película maravillosa",
    ),
    "fr": (
        "_ est nul, quel film horrible et ennuyeux",
        "_ sort vendredi dans 300 salles",
        "J'ai adoré _, un film magnifique",
    ),
    "pt": (
        "_ é horrível, que filme chato",
        "_ estreia na sexta em 300 salas",
        "Amei _, que filme maravilhoso",
    ),
    "it": (
        "_ fa schifo, un film orribile e noioso",
        "_ esce venerdì in 300 sale",
        "Ho adorato _, un film bellissimo",
    ),
    "ar": (
        "فيلم _ سيء وممل جدا",
        "يعرض فيلم _ يوم الجمعة في 300 صالة",
        "فيلم _ رائع وجميل جدا",
    ),
}
NEUTRAL_POSTS = {
    "en": "Watching it on Friday",
    "de": "Am Freitag im Kino",
    "ru": "В пятницу иду в кино",
}

FRAGMENTS = [*"@# .\n😡", TARGET_MARKER, "not", "good", "ужас", "http://a.b", "x" * 200]
any_text = st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join)


@pytest.fixture(params=PRETRAINED_MODEL_NAMES, scope="module")
def model(request):
    return load_pretrained(request.param)


def predict_labels(model, texts, lang="en"):
    texts = [text.replace("_", TARGET_MARKER) for text in texts]
    return [SENTIMENTS[label] for label in model.score(texts, [lang] * len(texts)).labels]


@pytest.mark.parametrize("lang", sorted(LANGUAGES))
def test_unambiguous_posts_get_their_sentiment(model, lang):
    expected = list(SENTIMENTS)
    labels = predict_labels(model, UNAMBIGUOUS_POSTS[lang], lang)
    if model.name == "fast" and lang in (
        "ar",
        "es",
        "it",
    ):  # see "Known failures" in the model card
        assert sum(map(str.__eq__, labels, expected, strict=True)) >= 2
    else:
        assert labels == expected


@pytest.mark.parametrize(
    ("lang", "affirmed", "negated"),
    [
        ("en", "This film is good", "This film is not good"),
        ("en", "I like _", "I don't like _"),
        ("de", "Der Film ist gut", "Der Film ist nicht gut"),
        ("ru", "Мне нравится этот фильм", "Мне не нравится этот фильм"),
        ("es", "Me gusta _", "No me gusta _"),
    ],
)
def test_negation_reverses_praise(model, lang, affirmed, negated):
    assert predict_labels(model, [affirmed, negated], lang) == ["positive", "negative"]


@pytest.mark.parametrize("lang", NEUTRAL_POSTS)
@pytest.mark.parametrize("symbols", [(":)", ":("), ("😍", "😡"), ("🥰", "🤮"), ("👍🏽", "👎🏽")])
def test_emoji_and_emoticons_set_the_tone(model, lang, symbols):
    texts = [f"{NEUTRAL_POSTS[lang]} {symbol}" for symbol in symbols]
    if (model.name, lang) == ("balanced", "ru"):  # see "Known failures" in the model card
        positive, negative = model.score(texts, [lang] * 2).probabilities
        assert positive.argmax() == 2
        assert negative[0] > negative[2]
    else:
        assert predict_labels(model, texts, lang) == ["positive", "negative"]


@pytest.mark.parametrize("title", ["Evil Dead", "Fantastic Four"])
def test_the_words_of_the_name_have_no_effect(model, title):
    forms = [title, title.upper(), "#" + title.replace(" ", "")]
    texts = mask_name([f"{form} opens Friday" for form in forms], title)
    assert predict_labels(model, texts) == ["neutral"] * 3


def test_the_end_of_a_long_post_counts(model):
    schedule = "".join(f"Screen {n} has a showing on Friday at {n} pm. " for n in range(1, 30))
    review = schedule + "I hated this awful, boring, stupid film. " * 3
    assert predict_labels(model, [schedule, review]) == ["neutral", "negative"]


def test_a_result_depends_on_neither_batch_nor_load(model):
    posts = [
        (prefix + text.replace("_", TARGET_MARKER), lang)
        for prefix, lang in product(("", "Update: ", "ok " * 130), ("en", "ru", "ar"))
        for text in UNAMBIGUOUS_POSTS[lang]
    ]
    posts += [(f"{n} people said it was fine, I guess", "en") for n in range(40)]
    individual = np.concatenate([model.score([text], [lang]).probabilities for text, lang in posts])

    uncached_model = type(model)()
    orders = [np.random.default_rng(seed).permutation(len(posts)) for seed in range(3)]

    def score_in_order(order):
        return uncached_model.score(*zip(*(posts[index] for index in order), strict=True))

    with ThreadPoolExecutor() as executor:
        for order, scores in zip(orders, executor.map(score_in_order, orders), strict=True):
            np.testing.assert_allclose(scores.probabilities, individual[order], atol=1e-6)


@given(texts=st.lists(any_text, max_size=4), lang=st.sampled_from(sorted(LANGUAGES)))
def test_any_text_gets_probabilities_that_agree_with_its_label(model, texts, lang):
    scores = model.score(texts, [lang] * len(texts))
    assert scores.probabilities.shape == (len(texts), 3)
    np.testing.assert_allclose(scores.probabilities.sum(axis=1), 1, atol=1e-5)
    assert scores.labels.tolist() == scores.probabilities.argmax(axis=1).tolist()


def test_the_weights_are_at_most_60_megabytes():
    assert sum(path.stat().st_size for path in WEIGHTS_DIRECTORY.iterdir()) <= 60e6
