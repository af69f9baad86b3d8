"""Loading labeled files and lexicons in the formats that users have."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import HubbubError
from hubbub.models.datasets.lexicon_loader import read_lexicon
from hubbub.models.datasets.loader import DatasetOptions, load_dataset
from hubbub.posts import TARGET_MARKER
from tests.models.factories import generate_examples, write_examples, write_table

TEXTS = ["a dull film, really", "opens on Friday night", "schöne Grüße aus München"]
EXPECTED_PAIRS = list(zip(TEXTS, (0, 1, 2), strict=True))


def read_pairs(*paths, notes=None, **options):
    dataset = load_dataset(
        paths, DatasetOptions(**options), (notes if notes is not None else []).append
    )
    return list(zip(dataset.texts, dataset.labels.tolist(), strict=True))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("header", [[("Tweet Text", "Sentiment")], [("Post_it", "Mood")], []])
@pytest.mark.parametrize(
    "labels",
    ["negative neutral positive", "NEG Neu pos", "-1 0 +1", "0 1 2", "0 2 4", "1.0 2.0 3.0"],
)
def test_delimited_tables_are_read(tmp_path, delimiter, header, labels):
    rows = [*header, *zip(TEXTS, labels.split(), strict=True)]
    assert read_pairs(write_table(tmp_path / "a.csv", rows, delimiter)) == EXPECTED_PAIRS


@given(st.lists(st.text("ab ,;\"\n'é😀", min_size=1).map(lambda text: f"x{text}x"), min_size=1))
def test_any_text_survives_a_table(tmp_path, texts):
    rows = [("text", "label"), *((text, "positive") for text in texts)]
    assert read_pairs(write_table(tmp_path / "a.csv", rows)) == [(text, 2) for text in texts]


def test_json_and_a_file_of_labels_beside_the_texts(tmp_path):
    records = [{"id": 7, "text": text, "label": label} for text, label in EXPECTED_PAIRS]
    (tmp_path / "a.json").write_text(json.dumps(records, indent=1))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "a_text.txt").write_text("\n".join(TEXTS), encoding="utf-16")
    (tmp_path / "a_labels.txt").write_text("0\n1\n2\n")
    for name in ("a.json", "a.jsonl", "a_text.txt"):
        assert read_pairs(tmp_path / name) == EXPECTED_PAIRS


def test_class_directories_are_read_directly_and_from_archives(tmp_path):
    for name, content in {
        "neg/1.txt": "dull\nand long",
        "neg/2.txt": "bad",
        "neg/.DS_Store": "clutter",
        "Positive/all.txt": "fun\r\n\r\ngreat\r\n",
        "neutral.txt": "on Friday",
        "unsup/1.txt": "no label",
    }.items():
        (path := tmp_path / "set/train" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
    expected = [("bad", 0), ("dull\nand long", 0), ("fun", 2), ("great", 2), ("on Friday", 1)]
    packed = [
        shutil.make_archive(tmp_path / "a", kind, tmp_path / "set") for kind in ("zip", "gztar")
    ]
    for path in ("set", *packed):
        assert sorted(read_pairs(tmp_path / path, notes=(notes := []))) == expected
        assert "in no class: 1, such as" in notes[0]


def test_the_full_rutweetcorp_layout_has_its_leaking_emoticons_removed(tmp_path):
    def write_corpus(name, label, emoticon):
        texts = generate_examples(30, "ru").texts
        rows = [
            (n, 1386325927, "fan", f"{t} {emoticon}", label, *[n] * 7) for n, t in enumerate(texts)
        ]
        return write_table(tmp_path / name, rows, ";")

    files, notes = (
        (write_corpus("positive.csv", 1, ":D"), write_corpus("negative.csv", -1, "((")),
        [],
    )
    pairs = read_pairs(*files, notes=notes)
    assert [label for _, label in pairs] == [2] * 30 + [0] * 30
    assert [text.strip() for text, _ in pairs] == 2 * generate_examples(30, "ru").texts
    assert any("Emoticons alone" in note for note in notes)
    assert read_pairs(*files, keep_emoticons=True)[0][0].endswith(":D")


def test_emoticons_that_do_not_leak_labels_are_kept(tmp_path):
    examples = generate_examples(classes=(0, 2))
    examples.texts[1:60:2] = [f"{text} :)" for text in examples.texts[1:60:2]]
    pairs = read_pairs(write_examples(tmp_path / "a.csv", examples))
    assert [text for text, _ in pairs] == examples.texts


def test_ambiguous_numeric_labels_are_rejected(tmp_path):
    path = write_table(tmp_path / "a.csv", [("text", "label"), ("dull", 2), ("fun", 1)])
    with pytest.raises(HubbubError, match="Cannot tell what the labels 1, 2 mean"):
        read_pairs(path)
    assert read_pairs(path, labels="1=positive,2=negative") == [("dull", 0), ("fun", 2)]
    two = write_table(tmp_path / "b.csv", [("text", "label"), ("dull", 0), ("fun", 1)])
    three = write_table(tmp_path / "c.csv", [("text", "label"), *EXPECTED_PAIRS])
    with pytest.raises(HubbubError, match="unlike the other files"):
        read_pairs(two, three)


def test_skipped_rows_are_counted_and_names_are_masked(tmp_path):
    rows = [
        ("text", "label"),
        ("#EvilDead &amp; fun", "pos"),
        ("x", "spam"),
        ("", "neg"),
        ("y", ""),
    ]
    path, notes = write_table(tmp_path / "a.csv", rows), []
    assert read_pairs(path, notes=notes, keywords=["Evil Dead"]) == [(f"{TARGET_MARKER} & fun", 2)]
    assert "skipped 3 of 4 rows: 1 labeled 'spam', 1 with no text, 1 with no label" in notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no labeled texts"),
        ("text\njust words\n", "which column"),
        ("text,label\nfun,joy\n", "no text labeled negative"),
        ("text,label\na,(1)\nb,(1)\nc,0\nd,1\ne,1\n", "among its numbers"),
        ("text,ann,bob\nfun,pos,neg\nbad,neg,neg\n", "'ann' or 'bob'"),
    ],
)
def test_unusable_tables_are_explained(tmp_path, content, message):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(HubbubError, match=message):
        read_pairs(path)


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "good\t1\nnot fun\t-1\n"},
        {"a.csv": "Word;Score\r\nGood;1,0\r\nnot fun;-1,0\r\n"},
        {"a.csv": "score,word\n1,good\n-1,not fun\n"},
        {"a.csv": "term,polarity\ngood,positive\nnot fun,negative\n"},
        {"positive-words.txt": ";;\n; A comment\n\ngood\n", "lexicon_negative.txt": "not  fun"},
    ],
)
def test_lexicon_formats_are_read(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert read_lexicon([tmp_path / name for name in files]) == {"good": 1, "not fun": -1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("good\nfun\n", "as a lexicon"),
        ("word,score\nfun,NA\nok,1\nsad,-1\n", "line 2: 'NA'"),
        ("good\t1\nbad\t-1\nfun\tlots\n", "line 3: 'lots'"),
    ],
)
def test_unusable_lexicons_are_explained(tmp_path, content, message):
    (path := tmp_path / "words.txt").write_text(content)
    with pytest.raises(HubbubError, match=message):
        read_lexicon([path])
