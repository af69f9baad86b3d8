import re

import pytest

from tests.models.factories import generate_examples, write_examples, write_table

TRAIN = ("model", "train", "--method", "logreg", "--lang", "en", "--name", "mine")


def test_train_then_evaluate(offline, dataset_path, tmp_path):
    [trained] = offline.read_rows(*TRAIN, dataset_path)
    assert (trained["train_texts"], trained["test_texts"]) == (240, 60)
    assert trained["macro_f1_low"] > 0.9 and trained["negative_as_negative"] == 20
    assert offline.read_rows("model", "evaluate", "mine") == [trained]

    swapped = generate_examples(90, seed=5)
    swapped.labels[:] = 2 - swapped.labels
    other = write_examples(tmp_path / "other.csv", swapped)
    [row] = offline.read_rows("model", "evaluate", "mine", other)
    assert (row["f1_negative"], row["f1_neutral"]) == (0, 1)
    [row] = offline.read_rows("model", "evaluate", "mine", other, "--threshold", "negative=0")
    assert row["neutral_as_negative"] == 30

    output = offline("model", "evaluate", "mine").stdout
    assert re.search(r"macro-F1 +1.000 +1.000 +1.000 to 1.000", output)
    assert re.search(r"neutral +0 +20 +0", output) and "posts/s" in output


def test_training_again_keeps_the_model_that_it_replaces(offline, dataset_path, home):
    offline(*TRAIN, dataset_path)
    first = (home / "models/mine.hubbub").read_bytes()
    assert "is kept as" in offline(*TRAIN, dataset_path, "-o", "n=1").stderr
    assert (home / "models/mine.previous").read_bytes() == first


def test_compare_sweeps_and_selects_the_winner(run, tmp_path):
    orders = (("cat", "dog", "negative"), ("dog", "cat", "positive"))
    rows = [(f"{a} filler{n} {b}", label) for n in range(150) for a, b, label in orders]
    table = write_table(tmp_path / "pets.csv", [("text", "label"), *rows])
    ranked = run.read_rows(
        *("model", "compare", table, "--lang", "en", "--model", "plusminus"),
        *("--method", "skipgram", "--sweep", "n=1,2", "--sweep", "m=0,1", "--use-best"),
    )
    assert len(ranked) == 5 and ranked[0]["model"] == "skipgram n=2 m=1"
    assert [row["clearly_worse"] for row in ranked] == [False, True, True, True, True]
    in_use = {row["name"]: row["in_use_for"] for row in run.read_rows("model", "list")}
    assert in_use["best-en"] == ["en"] and in_use["plusminus"] == []


def test_the_page_is_self_contained_and_escapes_text(offline, tmp_path):
    table, page = tmp_path / "<script>.csv", tmp_path / "page.html"
    with write_examples(table, generate_examples()).open("a") as file:
        file.write("so so,<img src=x>\n")
    offline("model", "compare", table, "--method", "logreg,svm", "--lang", "en", "--html", page)
    html = page.read_text()
    assert html.count("<polyline") == 2 * 2 * 3 and "svm: AUC 1.000" in html
    assert "&lt;img_src=x&gt;" in html
    assert not re.search(r"<script|<img|<link|https?:", html)


def test_explain_lists_ngrams_and_words(offline, dataset_path, tmp_path):
    offline(*TRAIN, dataset_path)
    ngrams = offline.read_rows("model", "explain", "mine")
    assert len(ngrams) == 60 and ngrams[0]["ngram"] in ("aw", "bore", "terribl", "worst")
    text = ("model", "explain", "mine", "Awful Town has a superb ending")
    [word] = offline.read_rows(*text, "--keyword", "Awful Town", "--top", "1")
    assert (word["sentiment"], word["word"]) == ("positive", "superb")

    assert len(offline.read_rows("model", "explain", "fast")) == 40
    (texts := tmp_path / "texts.txt").write_text("terrible\nwonderful\ntable")
    ranked = offline.read_rows("model", "explain", "fast", "--texts", texts, "--lang", "en")
    found = {row["ngram"]: row["sentiment"] for row in ranked}
    assert (found["terrible"], found["wonderful"]) == ("negative", "positive")


def test_a_lexicon_alone_makes_a_model(offline, tmp_path):
    (lexicon := tmp_path / "words.tsv").write_text("prima\t2\nfurchtbar\t-2\n")
    train = ("model", "train", "--method", "plusminus", "--lang", "de", "--name", "worte")
    assert "`lexicon`" in offline.read_error(*train)
    offline(*train, "--lexicon", lexicon)
    [word] = offline.read_rows("model", "explain", "worte", "Ein furchtbarer Film")
    assert word == {"sentiment": "negative", "word": "furchtbarer", "weight": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--name", "../up"), "not a valid model name"),
        (("--name", "fast"), "built-in model"),
        (("--lang", "klingon"), "not a language code"),
        (("-o", "n"), "NAME=VALUE"),
        (("--label-column", "mood"), "no column 'mood'"),
        (("--html", "labeled.csv"), "Name an .html file"),
        (("missing.csv",), "Cannot open missing.csv"),
    ],
)
def test_invalid_arguments_are_rejected_and_save_nothing(
    offline, dataset_path, home, arguments, message
):
    assert message in offline.read_error(*TRAIN, dataset_path, *arguments)
    assert not list(home.rglob("*.hubbub"))
