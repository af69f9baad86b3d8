"""What only the default model provides: the target, emotions, embeddings and early exits."""

import numpy as np
import pytest

from hubbub.models.base import NO_EMOTION
from hubbub.models.pretrained import DEFAULT_MODEL, load_pretrained
from hubbub.models.pretrained.balanced import BalancedModel
from hubbub.models.pretrained.encoder.normalization import normalize_text
from hubbub.models.pretrained.encoder.runtime import Encoder
from hubbub.posts import EMOTIONS, SENTIMENTS, TARGET_MARKER
from hubbub.text.masking import mask_name

SCHEDULE = "".join(f"Screen {n} has a showing on Friday at {n} pm. " for n in range(1, 20))


@pytest.fixture(scope="module")
def model():
    return load_pretrained(DEFAULT_MODEL)


@pytest.fixture
def executed_stages(monkeypatch):
    """One entry for each run of a stage of the real encoder."""
    stages, run_stage = [], Encoder.run_stage

    def record_stage(self, stage, states):
        stages.append(stage)
        return run_stage(self, stage, states)

    monkeypatch.setattr(Encoder, "run_stage", record_stage)
    return stages


def predict_toward(model, name, text, lang="en"):
    return SENTIMENTS[model.score(mask_name([text], name), [lang]).labels[0]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Great, another three hour delay. Thanks a lot Velora", {"negative"}),
        ("I hate the idiots who spoil Velora", {"neutral", "positive"}),
        ("Velora is so much better than that awful sequel", {"positive"}),
        ("Velora where is my bag?", {"negative"}),
        pytest.param(
            "Velora is sick, absolutely killed it",
            {"positive"},
            marks=pytest.mark.xfail(strict=True, reason="a known failure in the model card"),
        ),
        ("Velora had me crying 😭", {"positive"}),
        ("A killer stalks a small town in Velora, a tale of grief and revenge", {"neutral"}),
    ],
)
def test_the_label_is_the_opinion_of_the_name_and_not_the_tone(model, text, expected):
    assert predict_toward(model, "Velora", text) in expected


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "Honestly Velora is far better than Quintex"),
        ("en", "Quintex keeps crashing, so glad I moved to Velora"),
        ("de", "Velora ist deutlich besser als Quintex"),
        ("ru", "Quintex гораздо хуже, чем Velora"),
    ],
)
def test_two_rivals_in_one_post_get_opposite_labels(model, lang, text):
    labels = [predict_toward(model, name, text, lang) for name in ("Velora", "Quintex")]
    assert labels == ["positive", "negative"]


def test_a_long_text_is_scored_near_the_target_and_at_its_end(model):
    complaint = "I hated this awful, boring, stupid film. "
    announcement = "Velora opens on Friday. "
    assert predict_toward(model, "Velora", complaint + SCHEDULE + announcement) == "neutral"
    assert predict_toward(model, "Velora", announcement + SCHEDULE + complaint * 3) == "negative"


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "I am so happy today, this is wonderful!", "joy"),
        ("en", "I'm terrified, what if it happens again tonight", "fear"),
        ("de", "Ich bin so wütend auf diese Idioten!", "anger"),
        ("ru", "Мне так грустно, очень скучаю по нему", "sadness"),
        ("es", "Qué asco de comida, me dan ganas de vomitar", "disgust"),
        ("en", "The shop opens at nine on Friday", None),
    ],
)
def test_the_leading_emotion_is_reported(model, lang, text, expected):
    [emotion] = model.score([text], [lang]).emotions
    assert emotion == (EMOTIONS.index(expected) if expected else NO_EMOTION)


def test_embeddings_group_texts_by_topic_across_languages_and_sentiments(model):
    embeddings = model.embed(
        [
            "The battery of this phone is terrible",
            "Der Akku von diesem Handy ist großartig",
            "The soup in this restaurant is terrible",
            "Суп в этом ресторане великолепный",
        ]
    )
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), 1, atol=1e-5)
    assert (embeddings @ embeddings.T - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("count", [0, 4])
def test_encode_equals_score_and_embed(model, count):
    texts = ["I love it!", "", f"not sure about {TARGET_MARKER}", SCHEDULE][:count]
    encoding, scores = model.encode(texts, ["en"] * count), model.score(texts, ["en"] * count)
    np.testing.assert_allclose(np.exp(encoding.logits), scores.probabilities, atol=1e-6)
    np.testing.assert_array_equal(encoding.emotions, scores.emotions)
    np.testing.assert_allclose(encoding.embeddings, model.embed(texts), atol=1e-6)


def test_a_repeated_text_is_scored_once_even_across_batches(executed_stages):
    model = BalancedModel()
    model.score(["Not sure about this one"] * 50, ["en"] * 50)
    model.score(["Not sure about this one", "Another post"], ["en"] * 2)
    assert executed_stages.count(0) == 2


def test_an_unambiguous_text_stops_at_the_first_exit(executed_stages):
    BalancedModel().score(["I love it, what a wonderful, amazing film!"], ["en"])
    assert executed_stages == [0]


def test_the_target_survives_truncation_and_special_token_names_are_plain_text(model):
    encoder = model._encoder
    start_id, target_id, end_id = encoder.tokenize_text(TARGET_MARKER)[0]
    assert target_id in encoder.tokenize_text("1,2;" * 80 + TARGET_MARKER)
    token_ids = encoder.tokenize_text("<mask> <s> </s>")[0, 1:-1]
    assert {start_id, target_id, end_id}.isdisjoint(token_ids)


def test_normalization_keeps_the_target_and_shortens_the_rest():
    text = f"RT @fan: @a @b.c #SoGood, AMAZING @{TARGET_MARKER}!!!!! https://a.b/c"
    assert normalize_text(text) == f"@ So Good, amazing {TARGET_MARKER}!!! http"
