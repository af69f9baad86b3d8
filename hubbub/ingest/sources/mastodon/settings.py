"""HUBBUB_MASTODON_* settings."""

from pydantic import PositiveInt
from pydantic_settings import SettingsConfigDict

from hubbub.ingest.sources.settings import HttpUrl, OptionalToken
from hubbub.settings import SettingsGroup


class MastodonSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_MASTODON_")

    url: HttpUrl | None = None
    token: OptionalToken = None
    poll_seconds: PositiveInt = 15
