"""HUBBUB_RSS_* settings."""

import re
from typing import Annotated

from pydantic import PositiveInt, field_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from hubbub.errors import InvalidInputError
from hubbub.ingest.sources.rss.addresses import validate_feed_url
from hubbub.settings import SettingsGroup


class RssSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_RSS_")

    feeds: Annotated[tuple[str, ...], NoDecode] = ()
    poll_seconds: PositiveInt = 900

    @field_validator("feeds", mode="before")
    @classmethod
    def _split_urls(cls, value: str | list[str]) -> list[str]:
        # A URL may itself contain a comma.
        urls = re.split(r",?\s+|,(?=https?://|$)", value) if isinstance(value, str) else value
        try:
            return [validate_feed_url(url) for url in urls if url]
        except InvalidInputError as error:
            raise ValueError(str(error)) from None
