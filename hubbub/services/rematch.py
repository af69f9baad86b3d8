"""Applies a keyword's edited query to its stored mentions. Nothing is deleted."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from hubbub.posts import Exclusion, Keyword
from hubbub.services.context import Context
from hubbub.storage.exclusions import set_exclusion
from hubbub.storage.keywords import get_keyword, get_keyword_id
from hubbub.storage.locks import lock_keyword
from hubbub.storage.rematch import StoredMention, iterate_mention_pages, update_spans
from hubbub.text.query_parser import validate_keyword_query

PAGE_SIZE = 5000


@dataclass(frozen=True)
class RematchResult:
    """How many mentions leave and enter the totals."""

    excluded_count: int = 0
    restored_count: int = 0


@dataclass
class _PageChanges:
    unmatched: list[StoredMention] = field(default_factory=list)
    matched_again: list[StoredMention] = field(default_factory=list)
    with_new_spans: list[StoredMention] = field(default_factory=list)

    def add_to(self, result: RematchResult) -> RematchResult:
        return RematchResult(
            result.excluded_count + sum(m.exclusions == 0 for m in self.unmatched),
            result.restored_count
            + sum(m.exclusions == Exclusion.QUERY for m in self.matched_again),
        )


def preview_rematch(context: Context, name: str, query: str | None) -> RematchResult:
    """Count exactly what `rematch_keyword` would change under `query`, and change nothing.

    A `query` of None is the stored one, and '' matches the name.
    """
    with context.database.transaction() as connection:
        keyword = get_keyword(connection, name)
    if query is not None:
        keyword = Keyword(keyword.name, query.strip() or None)
        validate_keyword_query(keyword.name, keyword.query)
    result = RematchResult()
    for changes in _find_changes(context, keyword, restore_only=False):
        result = changes.add_to(result)
    return result


def rematch_keyword(context: Context, name: str, restore_only: bool = False) -> RematchResult:
    """Exclude the mentions that fail the stored query, and restore those that match it again.

    A mention whose target spans change is scored again. With `restore_only`, only the mentions
    that an earlier query excluded are examined.
    """
    with context.database.transaction() as connection:
        keyword, keyword_id = get_keyword(connection, name), get_keyword_id(connection, name)
        lock_keyword(connection, keyword_id)  # waits for batches that passed the previous query
    result = RematchResult()
    for changes in _find_changes(context, keyword, restore_only):
        # Scores are written before spans, so that rerunning completes an interrupted run.
        if changes.with_new_spans:
            _rescore_mentions(context, changes.with_new_spans)
        with context.database.transaction() as connection:
            update_spans(connection, changes.with_new_spans)
            for mentions, excluded in ((changes.unmatched, True), (changes.matched_again, False)):
                identities = [mention.identity for mention in mentions]
                set_exclusion(connection, keyword_id, identities, Exclusion.QUERY, excluded)
        result = changes.add_to(result)
    if not restore_only or result.restored_count:
        from hubbub.services.alerts import refresh_alerts

        refresh_alerts(context)
    return result


def _find_changes(context: Context, keyword: Keyword, restore_only: bool) -> Iterator[_PageChanges]:
    pages = iterate_mention_pages(context.database, keyword.name, PAGE_SIZE, restore_only)
    matcher = None
    with closing(pages):
        for page in pages:
            # Imported late: most calls find no page, and the matcher loads slowly.
            from hubbub.ingest.keyword_matcher import KeywordMatcher

            matcher = matcher or KeywordMatcher([keyword])
            matches = {index: spans for index, _, spans in matcher.match_posts(page)}
            changes = _PageChanges()
            for index, mention in enumerate(page):
                spans = matches.get(index)
                if spans is None and mention.is_assigned and keyword.query is None:
                    spans = []  # it never had to contain the name
                was_excluded = mention.exclusions & Exclusion.QUERY
                if spans is None:
                    if not was_excluded and not mention.confirmed_relevant:
                        changes.unmatched.append(mention)
                    continue
                if was_excluded:
                    changes.matched_again.append(mention)
                if list(map(tuple, mention.spans)) != spans:
                    mention.spans = spans
                    changes.with_new_spans.append(mention)
            yield changes


def _rescore_mentions(context: Context, mentions: Sequence[StoredMention]) -> None:
    from hubbub.stream.model_resolver import ModelResolver
    from hubbub.stream.rescoring import rescore_mentions

    scorer = ModelResolver(context.database, context.settings.home).resolve_scorer()
    rescore_mentions(context.database, mentions, scorer)
