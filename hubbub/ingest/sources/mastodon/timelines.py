"""Which timelines carry a keyword's posts, and which of them the server lets Hubbub read."""

import re
from dataclasses import dataclass

from hubbub.ingest.sources.base import build_remote_query
from hubbub.posts import Keyword
from hubbub.text.query_parser import And, Or, Phrase, Query, Tag

PUBLIC_TIMELINE = "public"  # every other timeline is named "#tag"
ORIGINS = frozenset({"local", "remote"})


@dataclass(frozen=True)
class TimelineAccess:
    """The origins, of `ORIGINS`, whose posts each kind of timeline returns."""

    hashtag_origins: set[str]
    public_origins: set[str]
    has_token: bool

    def get_timelines(self, keyword: Keyword) -> set[str]:
        """Empty if no readable timeline carries the keyword."""
        query = build_remote_query(keyword)
        hashtags = get_hashtags(query) if self.hashtag_origins else set()
        return hashtags | ({PUBLIC_TIMELINE} if self.public_origins else set())

    def get_share(self, timelines: set[str]) -> float:
        """Return the fraction of the origins that `timelines` include."""
        origins = self.public_origins if PUBLIC_TIMELINE in timelines else set()
        if timelines - {PUBLIC_TIMELINE}:
            origins = origins | self.hashtag_origins
        return len(origins) / len(ORIGINS)

    def describe_restrictions(self) -> str:
        kinds = {"hashtag timelines": self.hashtag_origins}
        if self.has_token:
            kinds["public timeline"] = self.public_origins
        return " ".join(
            f"The server hides {' and '.join(sorted(ORIGINS - origins))} posts from its {kind}."
            for kind, origins in kinds.items()
            if origins != ORIGINS
        )


def get_hashtags(query: Query | None) -> set[str]:
    """Return the hashtags that a post matching `query` is likely to carry."""
    match query:
        case Phrase(text) | Tag("#", text):
            tag = "".join(re.findall(r"\w+", text)).lower()
            return {f"#{tag}"} if tag and not tag.isdecimal() else set()
        case And(parts) | Or(parts):
            return set().union(*map(get_hashtags, parts))
    return set()
