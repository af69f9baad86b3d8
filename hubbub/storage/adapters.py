"""The adapters of tuned keywords, and the mentions that they are fitted to."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from hubbub.model_id import ModelId
from hubbub.posts import Exclusion, Span

# A mention that is excluded for a reason other than relevance is outside the keyword's scope.
IN_SCOPE = f"""m.keyword_id = :keyword_id AND lang = ANY(:languages)
    AND exclusions & ~{Exclusion.IRRELEVANT | Exclusion.PREDICTED_IRRELEVANT} = 0"""

# One row per text. An explicit decision on a mention takes precedence over the sample's answer.
SELECT_EXAMPLES = f"""
SELECT text, spans, lang, label, is_sampled FROM (
    SELECT DISTINCT ON (md5(text)) text, spans, lang, answer IS NOT NULL AS is_sampled, CASE
        WHEN exclusions & {Exclusion.IRRELEVANT} > 0 THEN 'irrelevant'
        WHEN corrected THEN sentiment
        WHEN confirmed_relevant THEN coalesce(nullif(answer, 'irrelevant'), 'relevant')
        ELSE answer END AS label
    FROM stored_mentions m LEFT JOIN label_questions q
        ON (q.keyword_id, q.digest) = (m.keyword_id, md5(text) COLLATE "C") AND answer <> 'skipped'
    WHERE {IN_SCOPE} AND (answer IS NOT NULL OR corrected OR confirmed_relevant
        OR exclusions & {Exclusion.IRRELEVANT} > 0)
    ORDER BY md5(text), corrected DESC, confirmed_relevant DESC,
        exclusions & {Exclusion.IRRELEVANT} DESC, post_id, platform
) examples ORDER BY md5(text) LIMIT :limit"""

SELECT_POPULATION = f"""
SELECT text, spans, lang FROM stored_mentions m
WHERE {IN_SCOPE} AND exclusions & {Exclusion.IRRELEVANT} = 0
ORDER BY hashtext(platform || post_id), post_id LIMIT :limit"""


class TuningMention(NamedTuple):
    text: str
    spans: list[Span]
    lang: str
    label: str | None = None  # a sentiment, "irrelevant", or "relevant" with no known sentiment
    is_sampled: bool = False  # whether the text was drawn at random for labeling


@dataclass(frozen=True)
class AdapterRecord:
    model_id: ModelId
    summary: dict[str, Any]
    tuned_at: datetime


def fetch_examples(
    connection: Connection, keyword_id: int, languages: Collection[str], limit: int
) -> list[TuningMention]:
    """Return the labeled and corrected texts, in a reproducible pseudo-random order."""
    parameters = {"keyword_id": keyword_id, "languages": list(languages), "limit": limit}
    return [TuningMention(*row) for row in connection.execute(text(SELECT_EXAMPLES), parameters)]


def sample_population(
    connection: Connection, keyword_id: int, languages: Collection[str], limit: int
) -> list[TuningMention]:
    """Return a reproducible pseudo-random sample of the keyword's mentions."""
    parameters = {"keyword_id": keyword_id, "languages": list(languages), "limit": limit}
    return [TuningMention(*row) for row in connection.execute(text(SELECT_POPULATION), parameters)]


def store_adapter(
    connection: Connection, keyword_id: int, model_id: ModelId, content: bytes, summary_json: str
) -> None:
    upsert = text("""
        INSERT INTO keyword_adapters VALUES (:keyword_id, :model, :content, :summary)
        ON CONFLICT (keyword_id) DO UPDATE SET model = excluded.model, content = excluded.content,
            summary = excluded.summary, tuned_at = now()""")
    values = {"model": str(model_id), "content": content, "summary": summary_json}
    connection.execute(upsert, values | {"keyword_id": keyword_id})


def delete_adapter(connection: Connection, keyword_id: int) -> bool:
    """Return whether the keyword had an adapter."""
    delete = text("DELETE FROM keyword_adapters WHERE keyword_id = :id")
    return connection.execute(delete, {"id": keyword_id}).rowcount > 0


def get_adapter_record(connection: Connection, keyword_id: int) -> AdapterRecord | None:
    query = text("SELECT model, summary, tuned_at FROM keyword_adapters WHERE keyword_id = :id")
    row = connection.execute(query, {"id": keyword_id}).first()
    return AdapterRecord(ModelId.parse(row.model), row.summary, row.tuned_at) if row else None


def get_tuned_model_ids(connection: Connection) -> dict[str, ModelId]:
    """Map the folded name of each tuned keyword to its model id."""
    query = text("SELECT folded, model FROM keyword_adapters JOIN keywords ON id = keyword_id")
    return {folded: ModelId.parse(model) for folded, model in connection.execute(query)}


def get_adapter_content(connection: Connection, model_id: ModelId) -> bytes | None:
    query = text("SELECT content FROM keyword_adapters WHERE model = :model LIMIT 1")
    content = connection.scalar(query, {"model": str(model_id)})
    return None if content is None else bytes(content)
