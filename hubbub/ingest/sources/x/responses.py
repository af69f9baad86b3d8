"""The envelope of X's responses, and the assignment of their posts to keywords."""

from collections.abc import Sequence
from typing import Any

import msgspec

from hubbub.ingest.sources.base import KeywordSnapshot
from hubbub.posts import Batch, Event, Mention, Post
from hubbub.text.masking import find_name_spans


class Problem(msgspec.Struct):
    title: str = ""
    detail: str = ""
    message: str = ""
    type: str = ""
    value: Any = None  # the rule that it concerns
    reset_date: Any = None
    details: list[str] = []
    errors: list[Problem] = []

    def __str__(self) -> str:
        parts = (self.title, self.detail, self.message, *self.details, *map(str, self.errors))
        return ": ".join(dict.fromkeys(part.strip().rstrip(".") for part in parts if part))[:300]


class Rule(msgspec.Struct):
    id: str | int = ""
    value: str = ""
    tag: str | None = None


class Meta(msgspec.Struct):
    next_token: str | None = None


class PostsResponse(msgspec.Struct):
    """A stream line or a search page. The posts stay untyped, so that one cannot fail the rest."""

    data: Any = None
    includes: dict[str, list[Any]] | None = None
    errors: list[Problem] = []
    matching_rules: list[Rule] = []
    meta: Meta = msgspec.field(default_factory=Meta)

    def count_billed_posts(self) -> int:
        """Count the quoted, reposted and replied-to posts in `includes` too."""
        includes = self.includes or {}
        own_count = len(self.data) if isinstance(self.data, list) else int(bool(self.data))
        return own_count + len(includes.get("tweets", ())) + len(includes.get("posts", ()))


def assign_keywords(
    keywords: KeywordSnapshot, events: Sequence[tuple[Event, set[str]]], unsampled: set[str]
) -> Batch:
    """Each event comes with the keywords that X matched, possibly in a quoted post or a link.

    A match that only Hubbub finds counts for the keywords in `unsampled`. For the others it
    would bias the sample.
    """
    batch = keywords.match_events([event for event, _ in events])
    posts = {(e.id, e.revision): e for e, _ in events if isinstance(e, Post)}
    remote_matches = {
        (event.id, event.revision, name)
        for event, names in events
        if isinstance(event, Post)
        for name in names.intersection(keywords.names)
    }
    local_matches = {(m.post.id, m.post.revision, m.keyword): m for m in batch.mentions}
    batch.mentions = [
        mention
        for key, mention in local_matches.items()
        if key in remote_matches or mention.keyword in unsampled
    ]
    for post_id, revision, name in sorted(remote_matches - local_matches.keys()):
        if name in keywords.widened_names:  # X was given a wider query than the keyword's
            continue
        post = posts[post_id, revision]
        [spans] = find_name_spans([post.text], name)
        batch.mentions.append(Mention(post, name, spans, is_assigned=True))
    for removal in batch.removals:
        removal.only_if_stored = False  # backfill may still deliver the earlier version
    return batch
