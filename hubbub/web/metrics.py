"""Prometheus metrics. They are read from the database, so they cover every Hubbub process."""

from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hubbub.posts import SENTIMENTS
from hubbub.services.context import Context
from hubbub.services.filters import MentionFilter
from hubbub.services.status import LISTENING_STATES, get_status
from hubbub.services.trends import count_open_alerts, get_segment_totals, list_keyword_spans

SOURCE_GAUGES = {
    "mentions": "Mentions that the source found in its latest run.",
    "malformed": "Records that the source could not parse in its latest run.",
    "read_today": "Posts read today from a source that bills for them.",
    "daily_cap": "The maximum number of posts to read in a day.",
}


class MetricsCollector(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        yield from self._collect_keyword_metrics()
        yield from self._collect_stream_metrics()

    def _collect_keyword_metrics(self) -> Iterator[Metric]:
        spans = list_keyword_spans(self._context)
        open_alerts = count_open_alerts(self._context, MentionFilter())
        yield _build_gauge(
            "mentions",
            "Stored mentions.",
            ("keyword", "segment", "sentiment"),
            (
                ((row["keyword"], row["segment"], sentiment), row[sentiment])
                for row in get_segment_totals(self._context)
                for sentiment in (*SENTIMENTS, "unscored")
            ),
        )
        yield _build_gauge(
            "last_post_timestamp_seconds",
            "When the newest stored post was written.",
            ("keyword",),
            (((span.name,), span.last_post.timestamp()) for span in spans if span.last_post),
        )
        yield _build_gauge(
            "open_alerts",
            "Alerts that have not ended.",
            ("keyword",),
            (((span.name,), open_alerts[span.name]) for span in spans),
        )

    def _collect_stream_metrics(self) -> Iterator[Metric]:
        status = get_status(self._context)
        yield _build_gauge(
            "source_up",
            "1 while a live source is connected, sampled or paused by its daily budget.",
            ("source",),
            (
                ((source["source"],), source["state"] in LISTENING_STATES)
                for source in status.sources
            ),
        )
        for field, description in SOURCE_GAUGES.items():
            samples = (((source["source"],), source[field]) for source in status.sources)
            yield _build_gauge(f"source_{field}", description, ("source",), samples)
        healthy_count = sum(worker.healthy for worker in status.workers)
        for name, description, value in (
            ("kafka_lag_records", "Kafka records that no worker has committed.", status.lag),
            ("healthy_workers", "Workers that have recently made progress.", healthy_count),
            ("set_aside_records", "Kafka records that could not be stored.", status.set_aside),
        ):
            yield _build_gauge(name, description, (), [((), value)])


def _build_gauge(
    name: str,
    description: str,
    labels: Sequence[str],
    samples: Iterable[tuple[Sequence[str], float | None]],
) -> Metric:
    gauge = GaugeMetricFamily(f"hubbub_{name}", description, labels=labels)
    for label_values, value in samples:
        if value is not None:
            gauge.add_metric(label_values, value)
    return gauge
