"""The only list of platforms. A live source is one package and one entry here."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from hubbub.errors import InvalidInputError

if TYPE_CHECKING:
    from hubbub.ingest.sources.base import Source


class PlatformEntry(NamedTuple):
    display_name: str
    # "module:Class" below this package, imported on first use. None for archive-only platforms.
    source_path: str | None = None


PLATFORMS = {
    "x": PlatformEntry("X", "x.source:XSource"),
    "bluesky": PlatformEntry("Bluesky", "bluesky.source:BlueskySource"),
    "mastodon": PlatformEntry("Mastodon", "mastodon.source:MastodonSource"),
    "rss": PlatformEntry("RSS", "rss.source:RssSource"),
    "hackernews": PlatformEntry("Hacker News", "hackernews.source:HackerNewsSource"),
    "reddit": PlatformEntry("Reddit"),
    "telegram": PlatformEntry("Telegram"),
    "youtube": PlatformEntry("YouTube"),
}
SOURCE_NAMES = tuple(name for name, entry in PLATFORMS.items() if entry.source_path)


def load_source_classes(names: Sequence[str]) -> dict[str, type[Source[Any]]]:
    """Import the sources called `names`, ignoring case and repeats."""
    for name in names:
        if name.lower() not in SOURCE_NAMES:
            raise InvalidInputError(
                f"Unknown live source {name!r}. Choose from {', '.join(SOURCE_NAMES)}."
            )
    return {
        name: resolve_name(f"{__package__}.{PLATFORMS[name].source_path}")
        for name in map(str.lower, names)
    }
