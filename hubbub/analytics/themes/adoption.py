"""Decides when discovery runs, and which of its candidates become themes.

An existing theme keeps its id, name and centroid.
"""

from collections.abc import Sequence

from sqlalchemy import Connection

from hubbub.analytics.themes.discovery import Candidate, discover_subjects
from hubbub.storage import theme_assignments as assignments
from hubbub.storage import themes as theme_storage
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.theme_assignments import ChangedDay, ThemeMention
from hubbub.storage.theme_counts import count_theme_mentions

MAX_DISCOVERED_THEMES = 15
SAMPLE_SIZE = 8000
# Discovery runs on the new mentions after they reach this share of the total, within these bounds.
GROWTH_SHARE, MIN_NEW_MENTIONS, MAX_NEW_MENTIONS = 0.05, 20, 2000
# Up to this size, it runs on all mentions each time their number passes a power of two.
MAX_SMALL_KEYWORD_MENTIONS = 2048
# Below this size, such a run also removes the themes that it does not find again.
MAX_PROVISIONAL_MENTIONS = 256
# At the limit, an emerging subject with this share of the sample replaces the smallest theme.
MIN_REPLACEMENT_SHARE = 0.05


def update_discovered_themes(
    connection: Connection, keyword: str, keyword_id: int, days: Sequence[ChangedDay]
) -> list[ThemeMention]:
    """Run discovery if it is due. Return the assigned mentions that a new theme may now claim."""
    vocabulary = theme_storage.get_vocabulary(connection, keyword_id)
    previous_count = vocabulary.mention_count
    mention_count = assignments.count_mentions(connection, keyword_id)
    new_count = mention_count - previous_count
    if new_count < max(min(GROWTH_SHARE * previous_count, MAX_NEW_MENTIONS), MIN_NEW_MENTIONS):
        return []
    is_full_run = (
        previous_count < MAX_SMALL_KEYWORD_MENTIONS
        and mention_count.bit_length() > previous_count.bit_length()
    )
    size = min(mention_count if is_full_run else new_count, SAMPLE_SIZE)
    pending = assignments.sample_pending_mentions(connection, keyword_id, days, size)
    recent = []
    if len(pending) < size:  # earlier refreshes have assigned some of the mentions
        recent = assignments.fetch_newest_mentions(connection, keyword_id, size)
    themes = theme_storage.list_themes(connection, keyword_id)
    discovery = discover_subjects(keyword, pending + recent, themes, vocabulary.word_weights)
    theme_storage.save_vocabulary(
        connection, keyword_id, theme_storage.Vocabulary(discovery.vocabulary, mention_count)
    )

    theme_ids = {theme.id for theme in themes if theme.kind == "discovered"}
    removed_ids = set()
    if is_full_run and previous_count < MAX_PROVISIONAL_MENTIONS:
        removed_ids = theme_ids - discovery.confirmed_ids
    candidates = [c for c in discovery.candidates if c.is_emerging or is_full_run or not theme_ids]
    adopted, replaced_ids = _fit_to_limit(connection, keyword, candidates, theme_ids - removed_ids)
    for theme_id in removed_ids | replaced_ids:
        theme_storage.delete_theme(connection, theme_id)
        assignments.reset_assignments(connection, keyword_id, theme_id)
    for candidate in adopted:
        theme_storage.insert_theme(connection, keyword_id, candidate.name, candidate.centroid)
    if adopted and (is_full_run or not theme_ids):
        assignments.reset_assignments(connection, keyword_id)
        return []
    return recent if adopted else []


def _fit_to_limit(
    connection: Connection, keyword: str, candidates: list[Candidate], theme_ids: set[int]
) -> tuple[list[Candidate], set[int]]:
    """Return the candidates to adopt, and those of `theme_ids` that must make room for them."""
    free_count = MAX_DISCOVERED_THEMES - len(theme_ids)
    replacements = [
        candidate
        for candidate in candidates[free_count:]
        if candidate.is_emerging and candidate.share >= MIN_REPLACEMENT_SHARE
    ][: len(theme_ids)]
    if not replacements:
        return candidates[:free_count], set()
    sizes = count_theme_mentions(connection, MentionFilter([keyword])).by_theme
    smallest = sorted(theme_ids, key=lambda theme_id: (sizes[theme_id].total(), theme_id))
    return candidates[:free_count] + replacements, set(smallest[: len(replacements)])
