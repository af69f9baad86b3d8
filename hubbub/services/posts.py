"""Lists, counts and explains a keyword's stored posts."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import msgspec

from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.services.context import Context
from hubbub.services.models import Explanation, explain_post
from hubbub.storage import post_search
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_search import Facets, PageCursor, PostCounts, SortOrder, StoredPost

__all__ = [
    "Explanation",
    "Facets",
    "PostCounts",
    "PostPage",
    "SortOrder",
    "StoredPost",
    "count_posts",
    "explain_stored_post",
    "get_facets",
    "get_posts_by_id",
    "list_posts",
]


@dataclass(frozen=True)
class PostPage:
    posts: list[StoredPost]
    next: str | None  # the `after` of the next page; None on the last page


def list_posts(
    context: Context,
    mention_filter: MentionFilter,
    *,
    order: SortOrder = "newest",
    limit: int = 50,
    after: str | None = None,
) -> PostPage:
    """Return one page of the posts of one keyword. Posts that arrive later shift no page."""
    cursor = _decode_cursor(after) if after else None
    posts = post_search.find_posts(context.database, mention_filter, limit + 1, order, cursor)
    return PostPage(posts[:limit], _encode_cursor(posts[limit - 1]) if len(posts) > limit else None)


def count_posts(context: Context, mention_filter: MentionFilter) -> PostCounts:
    return post_search.count_posts(context.database, mention_filter)


def get_facets(context: Context, keyword: str) -> Facets:
    return post_search.get_facets(context.database, keyword)


def get_posts_by_id(
    context: Context, keyword: str, identities: Sequence[tuple[str, str]]
) -> list[StoredPost]:
    """Return those of the (platform, post_id) `identities` that are stored, in any order."""
    return post_search.get_posts_by_id(context.database, keyword, identities)


def explain_stored_post(context: Context, keyword: str, platform: str, post_id: str) -> Explanation:
    for post in get_posts_by_id(context, keyword, [(platform, post_id)]):
        return explain_post(context, asdict(post))
    raise NotFoundError(f"Keyword {keyword!r} has no post {post_id!r} on {platform!r}.")


def _encode_cursor(post: StoredPost) -> str:
    cursor = msgspec.convert(post, PageCursor, from_attributes=True)
    return urlsafe_b64encode(msgspec.json.encode(cursor)).decode()


def _decode_cursor(after: str) -> PageCursor:
    try:
        return msgspec.json.decode(urlsafe_b64decode(after), type=PageCursor)
    except ValueError, msgspec.DecodeError:
        raise InvalidInputError(
            "'after' is not a valid cursor. Pass the previous page's 'next' unchanged."
        ) from None
