import gzip
import json
import unicodedata

import pytest

from hubbub.errors import InvalidInputError
from hubbub.models.inference import score_texts
from hubbub.models.pretrained import load_pretrained
from hubbub.posts import TARGET_MARKER
from hubbub.services.classification import classify_texts

LINES = [
    "I love this wonderful film",
    "",
    "Ужасный и скучный фильм",
    "bu film gerçekten çok güzeldi",
]
EXPECTED_LABELS = [("positive", "en"), ("neutral", "en"), ("negative", "ru"), (None, "tr")]


@pytest.fixture
def classify_bytes(offline, tmp_path):
    def classify_bytes(content, *arguments, file_name="posts.txt"):
        (path := tmp_path / file_name).write_bytes(content)
        output = offline("classify", path, "--model", "fast", *arguments).stdout
        return [json.loads(line) for line in output.splitlines()]

    return classify_bytes


def get_labels(rows):
    return [(row["sentiment"], row["lang"]) for row in rows]


def test_standard_input_yields_one_object_per_line_without_a_database(hubbub, home):
    hubbub.env = {"HUBBUB_HOME": str(home)}
    output = hubbub("classify", input="\n".join(LINES)).stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert get_labels(rows) == EXPECTED_LABELS
    assert list(rows[0]) == [
        "sentiment",
        "lang",
        "p_negative",
        "p_neutral",
        "p_positive",
        "emotion",
    ]
    assert rows[0]["p_positive"] > 0.5
    assert (rows[3]["p_neutral"], rows[3]["emotion"]) == (None, None)
    assert not any(home.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_endings_are_read(classify_bytes, encoding):
    content = ("\r\n".join(LINES) + "\r\n").encode(encoding)
    assert get_labels(classify_bytes(content)) == EXPECTED_LABELS


def test_decomposed_accents_do_not_change_the_result(classify_bytes):
    text = "Ein schöner Film, äußerst RÜHREND\nКакой плохой фильм\nВона поїхала"
    decomposed = unicodedata.normalize("NFD", text)
    assert classify_bytes(decomposed.encode()) == classify_bytes(text.encode())


def test_order_is_preserved_across_batches(classify_bytes):
    content = gzip.compress("\n".join(LINES * 300).encode())
    assert get_labels(classify_bytes(content, file_name="posts.txt.gz")) == EXPECTED_LABELS * 300


def test_the_words_of_a_keyword_do_not_affect_the_score(classify_bytes):
    content = b"Fantastic Four opens Friday\n#EvilDead opens Friday"
    first, second = classify_bytes(content, "--keyword", "Evil Dead", "--keyword", "Fantastic Four")
    assert first == second != classify_bytes(content)[0]


def test_lang_overrides_detection(classify_bytes):
    assert get_labels(classify_bytes(LINES[0].encode(), "--lang", "fi")) == [(None, "fi")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt"),
        (["--model", "slow"], "no model named 'slow'"),
        (["--lang", "klingon"], "not a language code"),
    ],
)
def test_errors_name_their_cause(offline, arguments, message):
    assert message in offline.read_error("classify", *arguments)


def test_classify_texts_matches_the_command(classify_bytes):
    lines = [*LINES, "Evil Dead opens Friday"]
    results = classify_texts(iter(lines), keyword="Evil Dead", model="fast")
    rows = classify_bytes("\n".join(lines).encode(), "--keyword", "Evil Dead")
    assert [{name: getattr(result, name) for name in rows[0]} for result in results] == rows


def test_classify_texts_accepts_any_string_and_rejects_other_values(home):
    options = {"model": "fast", "home": home}
    assert classify_texts([], **options) == []
    odd_texts = ["great \ud83d", "great \0", f"great {TARGET_MARKER}"]
    assert {result.sentiment for result in classify_texts(odd_texts, **options)} == {"positive"}
    with pytest.raises(InvalidInputError, match=r"texts\[1\] is float"):
        classify_texts(["great", float("nan")], **options)
    with pytest.raises(InvalidInputError, match="iterable of strings"):
        classify_texts("great", **options)


def test_each_language_is_scored_by_the_first_model_that_covers_it():
    fast = load_pretrained("fast")

    class GermanOnly(type(fast)):
        name, languages = "german", frozenset({"de"})

    texts, tags = ["toll", "great", "hieno", "toll"], ["de", "en", "fi", "de"]
    german = f"german {fast.version}"
    model_ids = score_texts(texts, tags, [GermanOnly(), fast])["model"].to_list()
    assert model_ids == [german, f"fast {fast.version}", None, german]
