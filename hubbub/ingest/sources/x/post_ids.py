"""Selects the stored ids that may be sent to X's deletion check.

X reports an id that never existed, or that belongs to some other deleted post, as deleted. A row
stored under `x` with such an id would then be lost.
"""

from collections.abc import Sequence

from hubbub.ingest.archives.row_identity import MAX_X_ID_OFFSET_SECONDS, get_x_id_offset
from hubbub.ingest.date_parser import get_snowflake_time
from hubbub.ingest.sources.state_store import StoredPostId

# Allows for a table that holds only the date, in any time zone.
MAX_LEGACY_OFFSET_SECONDS = 2 * 86_400
ROUNDING_WINDOW_RADIUS = 5


def select_x_post_ids(posts: Sequence[StoredPostId], trust_platform: bool) -> list[str]:
    """Return the ids that are really X's. `posts` is sorted by id.

    With `trust_platform`, ids need not agree with the posts' times, unless they may have been
    stored by release 0.1.0, which filed row numbers and other platforms' ids under X.
    """
    has_zeros = [len(post.post_id) > 17 and post.post_id.endswith("00") for post in posts]

    def is_rounded(index: int) -> bool:
        """A float keeps 17 digits. Few real ids end in 00, but all rounded ones in a file do."""
        start = max(index - ROUNDING_WINDOW_RADIUS, 0)
        window = has_zeros[start : index + ROUNDING_WINDOW_RADIUS + 1]
        return 2 * sum(window) > len(window)

    return [
        post.post_id
        for index, post in enumerate(posts)
        if ((trust_platform and not post.is_legacy) or _agrees_with_time(post))
        and not (has_zeros[index] and is_rounded(index))
    ]


def _agrees_with_time(post: StoredPostId) -> bool:
    offset = get_x_id_offset(int(post.post_id), post.posted_at)
    if not post.is_legacy:
        return offset < MAX_X_ID_OFFSET_SECONDS
    # An id from before November 2010 encodes no time, so nothing shows that it is X's.
    return get_snowflake_time(post.post_id) is not None and offset < MAX_LEGACY_OFFSET_SECONDS
