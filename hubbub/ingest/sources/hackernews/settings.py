"""HUBBUB_HACKERNEWS_* settings."""

from pydantic import PositiveInt
from pydantic_settings import SettingsConfigDict

from hubbub.ingest.sources.settings import HttpUrl
from hubbub.settings import SettingsGroup


class HackerNewsSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_HACKERNEWS_")

    url: HttpUrl | None = None
    items_url: HttpUrl | None = None
    poll_seconds: PositiveInt = 30
