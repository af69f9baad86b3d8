"""Posts a message to a chat service's incoming webhook."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, field_validator
from pydantic_settings import SettingsConfigDict

from hubbub.analytics.alerts.payloads import WebhookFormat, build_payload
from hubbub.formatting import replace_control_characters, truncate_text
from hubbub.retry import parse_retry_after
from hubbub.settings import SettingsGroup

TIMEOUT_SECONDS = 4  # each of connecting, the headers and the error body
MAX_ERROR_LENGTH = 200
FORMATS_BY_DOMAIN: dict[str, WebhookFormat] = {
    "slack.com": "slack",
    "slack-gov.com": "slack",
    "discord.com": "discord",
    "discordapp.com": "discord",
    "logic.azure.com": "teams",
    "powerplatform.com": "teams",
    "webhook.office.com": "teams",
}


class WebhookSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_WEBHOOK_")

    url: str | None = Field(default=None, repr=False)
    format: WebhookFormat | None = None  # defaults to that of the URL's host

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: str | None) -> str | None:
        if url is not None and not re.match(r"https?://[^/?#\s]", url, re.IGNORECASE):
            raise ValueError("It must be a URL that begins with https://")
        return url

    def resolve_format(self) -> WebhookFormat:
        host = f".{urlsplit(self.url or '').hostname}"
        known = (name for domain, name in FORMATS_BY_DOMAIN.items() if host.endswith(f".{domain}"))
        return self.format or next(known, "markdown")


class DeliveryFailure(NamedTuple):
    reason: str  # never contains the URL, which is a secret
    is_transient: bool
    retry_after_seconds: float = 0


def post_message(webhook: WebhookSettings, lines: Sequence[str]) -> DeliveryFailure | None:
    import requests
    import urllib3

    url = webhook.url or ""
    try:
        if (webhook_format := webhook.resolve_format()) == "discord":
            # Discord's Slack-compatible endpoint cannot disable mentions.
            url = re.sub(r"/slack/?(?=\?|$)", "", url)
        payload = build_payload(webhook_format, lines)
        with requests.post(
            url, json=payload, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as response:
            if 200 <= (status := response.status_code) < 300:
                return None
            # One read, so that a slow or endless body cannot outlast the alert's lease.
            body = response.raw.read1(4096, decode_content=True).decode(errors="replace")
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        return DeliveryFailure(f"the webhook request failed ({type(error).__name__})", True)
    detail = truncate_text(replace_control_characters(_redact_url(body, url)), MAX_ERROR_LENGTH)
    return DeliveryFailure(
        f"the webhook answered {status}" + (f": {detail}" if detail else ""),
        is_transient=status in (408, 429) or status >= 500,
        retry_after_seconds=parse_retry_after(response.headers) or 0,
    )


def _redact_url(text: str, url: str) -> str:
    """Remove the path and query tokens of `url`, which error pages often repeat."""
    parts = urlsplit(url)
    for token in re.findall(r"[^/&=]{6,}", f"{parts.path}/{parts.query}"):
        text = text.replace(token, "…")
    return text
