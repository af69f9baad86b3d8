"""Scores stored mentions again.

Each row records the id of the model that scored it, so an interrupted run resumes when repeated.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from hubbub.ingest.keyword_matcher import KeywordMatcher
from hubbub.models.language_tags import DIALECTS
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.rematch import StoredMention, update_spans
from hubbub.storage.rescoring import StaleMentionQuery, update_scores
from hubbub.stream.scorer import MentionScorer
from hubbub.text.masking import mask_spans

# Pages grow while they score within the target time, which bounds the work lost to an interruption.
INITIAL_PAGE_SIZE, MAX_PAGE_SIZE, TARGET_PAGE_SECONDS = 100, 5000, 2


def rescore_mentions(
    database: Database, mentions: Sequence[StoredMention], scorer: MentionScorer
) -> int:
    """Mask, score and update `mentions`. Return the number of rows updated."""
    return _score_page(database, mentions, scorer)() if mentions else 0


def _score_page(
    database: Database, mentions: Sequence[StoredMention], scorer: MentionScorer
) -> Callable[[], int]:
    """Score `mentions`, and return the function that writes the scores."""
    scores = scorer.score_mentions(
        [mask_spans(mention.text, mention.spans) for mention in mentions],
        [mention.lang for mention in mentions],
        [mention.keyword for mention in mentions],
    )
    return partial(database.run_with_retry, partial(update_scores, database, mentions, scores))


def _add_dialects(model_ids: dict[str, str]) -> dict[str, str]:
    """Release 0.1.0 stored dialect codes, which are now scored as their standard language."""
    dialects = {code: model_ids[lang] for code, lang in DIALECTS.items() if lang in model_ids}
    return model_ids | dialects


class Reclassification:
    """Rescores the mentions in `mention_filter` that `scorer` would give another model id."""

    def __init__(
        self, database: Database, scorer: MentionScorer, mention_filter: MentionFilter
    ) -> None:
        self._database, self._scorer = database, scorer
        self._matchers: dict[str, KeywordMatcher | None] = {}
        default_ids = _add_dialects(scorer.get_model_ids())
        tuned_ids = {
            name: _add_dialects(scorer.get_model_ids(name)) for name in scorer.tuned_models
        }
        self._query = StaleMentionQuery(database, mention_filter, default_ids, tuned_ids)

    def count_remaining(self) -> int:
        return self._query.count_rows()

    def rescore_pages(self) -> Iterator[int]:
        """Yield the number of mentions updated, after each page is committed."""
        writer, writes = ThreadPoolExecutor(1, "rescorer"), deque[Future[int]]()
        try:
            for write in self._score_pages():
                writes.append(writer.submit(write))
                if len(writes) > 1:  # one page is written while the next is scored
                    yield writes.popleft().result()
            yield from (write.result() for write in writes)
        finally:
            writer.shutdown(wait=False, cancel_futures=True)

    def _score_pages(self) -> Iterator[Callable[[], int]]:
        last, size = None, INITIAL_PAGE_SIZE
        while page := self._database.run_with_retry(partial(self._query.fetch_page, last, size)):
            started = time.monotonic()
            self._database.run_with_retry(partial(self._refresh_targets, page))
            write = _score_page(self._database, page, self._scorer)
            if time.monotonic() - started < TARGET_PAGE_SECONDS:
                size = min(2 * size, MAX_PAGE_SIZE)
            yield write
            last = page[-1]

    def _refresh_targets(self, page: Sequence[StoredMention]) -> None:
        """Recompute the spans of query keywords: release 0.1.0 included context words in them."""
        changed = []
        for name in {mention.keyword for mention in page}:
            if matcher := self._get_matcher(name):
                mentions = [mention for mention in page if mention.keyword == name]
                for index, _, spans in matcher.match_posts(mentions):
                    if list(map(tuple, mentions[index].spans)) != spans:
                        changed.append((mentions[index], spans))
        if changed:
            with self._database.transaction() as connection:
                update_spans(connection, [replace(old, spans=spans) for old, spans in changed])
            for mention, spans in changed:
                mention.spans = spans

    def _get_matcher(self, name: str) -> KeywordMatcher | None:
        if name not in self._matchers:
            with self._database.transaction() as connection:
                keyword = get_keyword(connection, name)
            self._matchers[name] = KeywordMatcher([keyword]) if keyword.query else None
        return self._matchers[name]
