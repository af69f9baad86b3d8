"""Files of earlier releases load and give the same scores, and loading never runs code."""

import io
import json
import pickle
import zlib

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import HubbubError
from hubbub.models import serialization
from hubbub.models.estimators.registry import ESTIMATORS
from hubbub.models.registry import describe_model, deserialize_model
from tests.models.saved_models import SAVED_DIRECTORY, record_scores

SAVED = sorted(SAVED_DIRECTORY.glob("*.hubbub"))
CONTENT = (SAVED_DIRECTORY / "logreg-en-format1.hubbub").read_bytes()


def load_content(content):
    return deserialize_model("mine", content, "The file")


def modify_fields(**fields):
    body = msgspec.msgpack.decode(zlib.decompress(CONTENT.removeprefix(serialization.SIGNATURE)))
    return serialization.SIGNATURE + zlib.compress(msgspec.msgpack.encode(body | fields))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_a_saved_model_scores_as_it_did(path):
    model = load_content(path.read_bytes())
    recorded = json.loads(path.with_suffix(".json").read_text("utf-8"))
    labels, scores = record_scores(model, recorded["texts"])
    assert (model.version, labels) == (recorded["version"], recorded["labels"])
    np.testing.assert_allclose(scores, recorded["strengths"], atol=1e-4)
    assert describe_model(model).macro_f1 > 0


def test_every_method_has_a_saved_model():
    assert {load_content(path.read_bytes()).file.method for path in SAVED} == set(ESTIMATORS)


def test_a_file_from_a_later_release_loads_unless_its_format_is_newer():
    assert load_content(modify_fields(novelty=1)).predict_with_scores(["superb"])[0] == [2]
    with pytest.raises(HubbubError, match="newer Hubbub"):
        load_content(modify_fields(format=serialization.FORMAT_VERSION + 1))


@given(st.integers(0, len(CONTENT) - 1))
def test_corruption_at_any_offset_is_detected(index):
    index = index if index != len(serialization.SIGNATURE) + 1 else 0  # zlib's level hint
    flipped = CONTENT[:index] + bytes([CONTENT[index] ^ 0xFF]) + CONTENT[index + 1 :]
    for content in (CONTENT[:index], flipped):
        with pytest.raises(HubbubError, match=r"corrupt|not a Hubbub model"):
            load_content(content)


def test_a_file_over_the_uncompressed_size_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(serialization, "MAX_UNCOMPRESSED_BYTES", 1000)
    with pytest.raises(HubbubError, match="uncompressed"):
        load_content(CONTENT)


def test_loading_runs_no_code(tmp_path):
    marker = tmp_path / "ran"

    class FileCreator:
        def __reduce__(self):
            return type(marker).touch, (marker,)

    np.save(array := io.BytesIO(), np.array([FileCreator()]), allow_pickle=True)
    for content in (
        pickle.dumps(FileCreator()),
        modify_fields(state=msgspec.msgpack.encode({"lang": "en", "idf_": array.getvalue()})),
        modify_fields(method="pathlib:Path"),
    ):
        with pytest.raises(HubbubError):
            load_content(content).predict_with_scores(["text"])
    assert not marker.exists()
