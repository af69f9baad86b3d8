"""Field types for the settings groups of sources. Their errors never quote the value."""

import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field


def validate_server_url(url: str, schemes: tuple[str, str]) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and not parts.query:
            return url.rstrip("/")
    raise ValueError(f"Expected a server URL such as {schemes[0]}://host.example")


def _validate_token(token: str | None) -> str | None:
    # The HTTP library would reject the header and quote it in its error.
    if token and not re.fullmatch(r"[!-~]+", token):
        raise ValueError("Copy the token alone, without spaces or non-ASCII characters")
    return token


type HttpUrl = Annotated[
    str, AfterValidator(lambda url: validate_server_url(url, ("https", "http")))
]
OptionalToken = Annotated[str | None, AfterValidator(_validate_token), Field(repr=False)]
