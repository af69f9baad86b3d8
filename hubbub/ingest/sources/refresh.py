"""Fetches stored posts again at fixed ages, for the changes that a source does not push."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from hubbub.ingest.sources.base import SourceContext
from hubbub.time_parsing import from_microseconds, to_microseconds

CHECK_INTERVAL_SECONDS = 60
# The posts of one step are loaded together, and repeated together after an interruption.
MAX_STEP = timedelta(hours=1)
MAX_BACKLOG = timedelta(days=7)


def run_refreshes(
    context: SourceContext,
    ages: Sequence[timedelta],
    refresh_posts: Callable[[Mapping[str, str]], None],
) -> None:
    """Call `refresh_posts` with the ids and texts of the posts that have reached each age.

    Each age has one cursor over the posts' timestamps, so no state is kept for a post.
    """
    cursors = context.state_store.get_cursors()
    while context.sleep(CHECK_INTERVAL_SECONDS):
        for age in ages:
            name = f"refreshed after {age.total_seconds():.0f} s"
            due_until = datetime.now(UTC) - age * context.timing.interval_scale
            saved = from_microseconds(int(cursors[name])) if name in cursors else due_until
            start = max(saved, due_until - MAX_BACKLOG)
            end = min(due_until, start + MAX_STEP)
            if start < end and (texts := context.state_store.get_post_texts(start, end)):
                refresh_posts(texts)
            if context.is_stopping:
                return
            cursors[name] = str(to_microseconds(max(start, end)))
            context.deliver(cursors={name: cursors[name]})
