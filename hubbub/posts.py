"""The records that flow from the sources to the database.

Array-like structs are encoded positionally in Kafka records, so field order is part of the record
format: append new fields, with a default.
"""

from datetime import datetime
from enum import IntFlag
from typing import Literal, get_args

from msgspec import Struct

Platform = str  # any lower-case name, such as "x", "bluesky" or "reddit"
Sentiment = Literal["negative", "neutral", "positive"]
Emotion = Literal["anger", "disgust", "fear", "joy", "sadness", "surprise"]
Segment = Literal["regular", "opinion_leader", "professional", "unknown"]
Correction = Literal["negative", "neutral", "positive", "irrelevant", "reset"]
ExclusionReason = Literal["query", "irrelevant", "predicted_irrelevant", "muted"]
AccountStatus = Literal["deleted", "inactive", "active"]

SENTIMENTS: tuple[Sentiment, ...] = get_args(Sentiment)
EMOTIONS: tuple[Emotion, ...] = get_args(Emotion)
SEGMENTS: tuple[Segment, ...] = get_args(Segment)

# Replaces each occurrence of the target during scoring. It is a private-use character.
TARGET_MARKER = "\ue000"
# Replaces TARGET_MARKER for models that have no notion of a target: a handle carries no sentiment.
HANDLE_PLACEHOLDER = "@user"

# Greater than every real revision of a post.
FINAL_REVISION = 2**63 - 1

# Start and end of a match in a post's text, as a Python slice.
Span = tuple[int, int]
# A post's platform and id.
PostIdentity = tuple[Platform, str]


class Exclusion(IntFlag):
    """Why a stored mention is omitted from views and totals. The values are persisted."""

    QUERY = 1
    IRRELEVANT = 2
    PREDICTED_IRRELEVANT = 4
    MUTED = 8
    INACTIVE_ACCOUNT = 16  # also omitted from `excluded_mentions`: it must not be displayed


class Keyword(Struct, frozen=True):
    name: str
    query: str | None = None  # None matches the name as a phrase, hashtag or handle


class Post(Struct, array_like=True, omit_defaults=True, gc=False):
    """One post. Its strings contain no NUL and no lone surrogate; HTML entities are decoded."""

    platform: Platform
    id: str  # an edited post keeps the id of its first version
    posted_at: datetime  # with a time zone
    text: str  # for a repost, the original's full text
    author: str | None = None
    followers: int | None = None
    lang: str | None = None  # the source's own tag, not validated
    url: str | None = None  # may be None on X, where the link is derived from the id
    is_repost: bool = False
    repost_of: str | None = None  # the original's id, if the source provides it
    revision: int = 0  # increases with each edit; 0 is the first version
    account_id: str | None = None  # only where whole accounts can be deleted: Bluesky's DID
    likes: int | None = None
    reposts: int | None = None
    replies: int | None = None
    # The ids of revisions 1, 2, ..., on a platform that gives each version an id of its own.
    version_ids: list[str] | None = None
    # The identity under which release 0.1.0 stored this record, if that was a different one.
    legacy_identity: PostIdentity | None = None


class Removal(Struct, array_like=True, omit_defaults=True):
    """A deleted post or, with `before_revision`, an edit that supersedes earlier revisions.

    An edit applies to `keywords`, or if that is None to the tracked keywords: those of `project`,
    if one is given.
    """

    platform: Platform
    post_id: str
    before_revision: int = FINAL_REVISION
    keywords: list[str] | None = None
    # A firehose deletes millions of posts that never matched; those need no tombstone.
    only_if_stored: bool = False
    version_ids: list[str] | None = None  # as in Post
    project: str | None = None


class AccountRemoval(Struct, array_like=True, omit_defaults=True):
    """`deleted` removes an account's posts, `inactive` hides them, and `active` shows them."""

    platform: Platform
    account_id: str
    status: AccountStatus = "deleted"


Event = Post | Removal | AccountRemoval


class Rejected(Struct, frozen=True):
    """A record that could not be parsed."""

    where: str  # such as "tweets.jsonl, line 12"
    reason: str


class Mention(Struct, array_like=True, omit_defaults=True, gc=False):
    post: Post
    keyword: str
    spans: list[Span]  # the target's spans, sorted and not overlapping
    is_assigned: bool = False  # assigned to the keyword, as by `replay --as`, rather than matched
    query_hash: int = 0  # identifies the query that matched; 0 if there was none


class Batch(Struct):
    """What is classified and stored in one transaction.

    Order matters only in `account_removals`, where an account's last status applies.
    """

    mentions: list[Mention] = []
    removals: list[Removal] = []
    account_removals: list[AccountRemoval] = []

    def __len__(self) -> int:
        return len(self.mentions) + len(self.removals) + len(self.account_removals)
