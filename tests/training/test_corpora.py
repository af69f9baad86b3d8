"""The parts of the training recipe that decide what the models learn from."""

import pytest

from hubbub.posts import TARGET_MARKER
from training.corpora.model_labelled import HARD_CASES_DIRECTORY, parse_annotated_post
from training.corpora.rows import Row, mark_pattern
from training.corpora.templates import expand_templates
from training.splits import REGRESSION_POSTS, build_training_rows

LONG_TEXT = "The new timetable has twice as many trains on weekdays and none on Sunday mornings"


@pytest.mark.parametrize("held_out_split", ["test", "validation"])
@pytest.mark.parametrize(
    ("held_out", "copy"),
    [
        ("Der Film war gut", "RT @fan: der film, war GUT!! http://a.b/c"),
        (LONG_TEXT, LONG_TEXT[:60] + "…"),
        (f"{TARGET_MARKER} lost my parcel", "@courier lost my parcel"),
    ],
)
def test_copies_of_a_held_out_text_are_removed(held_out_split, held_out, copy):
    rows = build_training_rows(
        [
            Row("first", held_out_split, "de", held_out, (2,)),
            Row("second", "train", "de", copy, (2,)),
            Row("text", "unlabelled", "de", copy),
            Row("second", "train", "de", "ein ganz anderer beitrag", (1,)),
        ]
    )
    assert [row.text for row in rows if row.split != "validation"] == ["ein ganz anderer beitrag"]


def test_the_regression_posts_are_removed():
    rows = [Row("text", "unlabelled", "en", f"{TARGET_MARKER} {post}") for post in REGRESSION_POSTS]
    assert build_training_rows(rows) == []


def test_an_annotated_post_has_one_row_for_each_name():
    rows = parse_annotated_post(
        "written", "train", "en", "", "[[Ako|+]] beats [[Bix|-]], [[Ako|+]]"
    )
    assert [(row.text.replace(TARGET_MARKER, "_"), row.labels) for row in rows] == [
        ("_ beats Bix, _", (2,)),
        ("Ako beats _, Ako", (0,)),
    ]


def test_a_name_is_marked_as_a_word_or_tag_but_not_in_a_url():
    marked = mark_pattern("#Ako, @ako and Akona http://ako.example", "ako")
    assert marked.replace(TARGET_MARKER, "_") == "_, _ and Akona http://ako.example"


@pytest.mark.parametrize("path", sorted(HARD_CASES_DIRECTORY.glob("*.toml")), ids=lambda p: p.stem)
def test_every_generated_post_is_fully_expanded_and_has_a_name(path):
    posts = [post for _, post in expand_templates(path)]
    assert len(posts) > 1000
    assert [post for post in posts if "{" in post or "[[" not in post] == []
