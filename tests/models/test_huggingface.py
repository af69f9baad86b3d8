"""The parts of `hubbub model add` that need no PyTorch."""

import sys

import pytest

from hubbub.errors import HubbubError
from hubbub.models.estimators.huggingface_classifier import map_labels


@pytest.mark.parametrize(
    ("names", "given", "sentiments"),
    [
        ("POSITIVE,NEGATIVE", {}, "positive negative"),
        (
            "1 star,2 stars,3 stars,4 stars,5 stars",
            {},
            "negative negative neutral positive positive",
        ),
        ("Very Negative,NEU,very_positive", {}, "negative neutral positive"),
        ("LABEL_0,LABEL_1", {"LABEL_0": "pos", "LABEL_1": "negative"}, "positive negative"),
    ],
)
def test_labels_are_mapped(names, given, sentiments):
    assert map_labels(names.split(","), given) == sentiments.split()


@pytest.mark.parametrize(
    ("names", "given", "message"),
    [
        ("LABEL_0,LABEL_1", {}, "such as LABEL_0=negative"),
        ("joy,anger", {"glee": "positive"}, "no label glee"),
        ("neutral,positive", {}, "needs a negative and a positive"),
    ],
)
def test_labels_are_never_guessed(names, given, message):
    with pytest.raises(HubbubError, match=message):
        map_labels(names.split(","), given)


def test_the_missing_extra_names_its_install_command(offline, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install 'hubbub[huggingface]'" in offline.read_error("model", "add", tmp_path)
