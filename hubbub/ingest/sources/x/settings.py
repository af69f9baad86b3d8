"""HUBBUB_X_* settings."""

from typing import Annotated

from pydantic import Field, NonNegativeInt
from pydantic_settings import SettingsConfigDict

from hubbub.ingest.sources.settings import HttpUrl, OptionalToken
from hubbub.settings import SettingsGroup


class XSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_X_")

    url: HttpUrl = "https://api.x.com"
    bearer_token: OptionalToken = None
    daily_posts: Annotated[int, Field(ge=1, le=10**9)] = 2000
    # X's terms allow 24 hours to remove a deleted post, and a check can take some hours.
    deletion_check_hours: NonNegativeInt = 12
