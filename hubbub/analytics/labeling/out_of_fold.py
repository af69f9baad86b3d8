"""Keeps a trained model's in-sample scores out of the bias-corrected estimates.

A model fits its training labels too well, so its errors on them understate its errors on other
posts. Tuned keywords need no replacement, because their stored scores are already out-of-fold.
"""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from hubbub.model_id import ModelId
from hubbub.storage import model_store
from hubbub.storage.label_samples import AnsweredDraw

if TYPE_CHECKING:
    from hubbub.models.serialization import TrainingRecord


def replace_in_sample_scores(
    connection: Connection, draws: Sequence[AnsweredDraw]
) -> Sequence[AnsweredDraw]:
    """Give each draw that its model was trained on the model's out-of-fold probabilities.

    If a model has none, all draws get zeros, and the estimate then uses the labels alone.
    """
    model_ids = {draw.model for draw in draws} & model_store.list_model_ids(connection)
    records = {model_id: _load_training_record(connection, model_id) for model_id in model_ids}
    replaced = []
    for draw in draws:
        record = records.get(draw.model)
        if record is None or (index := _find_training_text(record, draw)) is None:
            replaced.append(draw)
        elif record.out_of_fold is None:
            return [draw._replace(p_negative=0, p_positive=0) for draw in draws]
        else:
            p_negative, _, p_positive = record.out_of_fold[index].tolist()
            replaced.append(draw._replace(p_negative=p_negative, p_positive=p_positive))
    return replaced


@cached(LRUCache(16), key=lambda _, model_id: model_id, lock=threading.Lock())
def _load_training_record(connection: Connection, model_id: str) -> TrainingRecord | None:
    # The imports of models are deferred: they load NumPy, which most reports do not need.
    from hubbub.models.serialization import decode_model_file

    content = model_store.get_model_content(connection, ModelId.parse(model_id))
    return decode_model_file(content, f"The stored model {model_id}").training if content else None


def _find_training_text(record: TrainingRecord, draw: AnsweredDraw) -> int | None:
    """Return the text's index in `record.fingerprints`, in any form that training may have seen."""
    from hubbub.models.datasets.dataset import compute_fingerprint
    from hubbub.models.features.emoticons import remove_emoticons
    from hubbub.text.masking import mask_spans

    texts = [draw.text, mask_spans(draw.text, draw.spans)]
    for fingerprint in map(compute_fingerprint, [*texts, *map(remove_emoticons, texts)]):
        index = int(record.fingerprints.searchsorted(fingerprint))
        if fingerprint in record.fingerprints[index : index + 1]:
            return index
    return None
