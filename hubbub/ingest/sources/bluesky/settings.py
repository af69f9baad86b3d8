"""HUBBUB_BLUESKY_* settings."""

from pydantic import field_validator
from pydantic_settings import SettingsConfigDict

from hubbub.ingest.sources.settings import HttpUrl, OptionalToken, validate_server_url
from hubbub.settings import SettingsGroup

DEFAULT_JETSTREAM_URLS = (
    "wss://jetstream.us-east.bsky.network",
    "wss://jetstream.us-west.bsky.network",
    "wss://jetstream2.us-east.bsky.network",  # the legacy generation, as a last resort
)


class BlueskySettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_BLUESKY_")

    url: str = ",".join(DEFAULT_JETSTREAM_URLS)  # comma-separated, in order of preference
    api_url: HttpUrl = "https://public.api.bsky.app"
    # The account for search, and its server.
    handle: str | None = None
    app_password: OptionalToken = None
    pds_url: HttpUrl = "https://bsky.social"

    @field_validator("url")
    @classmethod
    def _validate_urls(cls, urls: str) -> str:
        return ",".join(validate_server_url(url.strip(), ("wss", "ws")) for url in urls.split(","))

    @property
    def subscribe_urls(self) -> list[str]:
        return [url.removesuffix("/subscribe") + "/subscribe" for url in self.url.split(",")]
