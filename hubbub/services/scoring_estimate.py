"""Estimates how much time the `fast` model would save over `balanced`."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from hubbub.models.base import Model
from hubbub.models.pretrained import load_pretrained
from hubbub.services.context import Context
from hubbub.stream.model_resolver import ModelResolver

MAX_TIMED_TEXTS = 200


class SecondsPerPost(NamedTuple):
    balanced: float
    fast: float


def measure_scoring_speeds(
    context: Context, model: str | None, texts: Sequence[str]
) -> SecondsPerPost | None:
    """Time both models on `texts`. Return None unless `model` or the selection is `balanced`."""
    resolver = ModelResolver(context.database, context.settings.home)
    active_model = resolver.resolve_models(model and resolver.publish_model(model))[0]
    if active_model.name != "balanced":
        return None
    models = active_model, load_pretrained("fast")
    return SecondsPerPost(*(_measure_seconds(m, list(texts[:MAX_TIMED_TEXTS])) for m in models))


def _measure_seconds(model: Model, texts: list[str]) -> float:
    model.score(["warm-up"], ["en"])
    started_at = time.perf_counter()
    model.score(texts, ["en"] * len(texts))
    return (time.perf_counter() - started_at) / len(texts)
