"""Facts about platforms and live sources. Importing this loads no source."""

from hubbub.ingest.sources.registry import PLATFORMS, SOURCE_NAMES

__all__ = ["SOURCE_NAMES", "get_platform_names"]


def get_platform_names() -> dict[str, str]:
    """Return the display name of each known platform. Any other is displayed as it is stored."""
    return {name: entry.display_name for name, entry in PLATFORMS.items()}
