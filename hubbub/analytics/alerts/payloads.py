"""Builds each chat service's webhook payload, in which untrusted text stays plain text."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal
from urllib.parse import quote

type Payload = dict[str, Any]
WebhookFormat = Literal["slack", "markdown", "discord", "teams"]

MAX_LINE_LENGTH = 550  # escaping can multiply it by five, and a Slack block holds 3,000
MAX_DISCORD_LENGTH = 2000
DISCORD_SUPPRESS_EMBEDS = 1 << 2
ZERO_WIDTH_SPACE = "\u200b"

_URL = re.compile(r"(https?://[^\s<>\"“”()\[\]]+)")
_BROADCAST_SIGN = re.compile(r"@(?=(?:channel|here|everyone|all)\b)", re.IGNORECASE)
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_~|\[\]<>]|^[#-]")
_SLACK_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def build_payload(webhook_format: WebhookFormat, lines: Sequence[str]) -> Payload:
    lines = [" ".join(line.split())[:MAX_LINE_LENGTH] for line in lines]
    return _PAYLOAD_BUILDERS[webhook_format](lines)


def _escape_line(line: str, markdown: bool) -> str:
    """Disable mentions, masked links and, with `markdown`, formatting. URLs stay usable."""
    parts = _URL.split(line)
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = _BROADCAST_SIGN.sub("%40", quote(part, safe=":/?#@!$&'+,;=%"))
        else:
            part = part.replace("@", f"@{ZERO_WIDTH_SPACE}").replace("](", f"]{ZERO_WIDTH_SPACE}(")
            parts[index] = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", part) if markdown else part
    return "".join(parts)


def _build_slack_payload(lines: Sequence[str], markdown: bool = False) -> Payload:
    """Slack shows `blocks`. Compatible services show `text`, and most parse it as Markdown."""
    plain = [_escape_line(line, False).translate(_SLACK_ENTITIES) for line in lines]
    escaped = [_escape_line(line.translate(_SLACK_ENTITIES), markdown) for line in lines]
    return {
        "text": "\n".join(escaped),
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": line, "emoji": False}}
            for line in plain
        ],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _build_discord_payload(lines: Sequence[str]) -> Payload:
    escaped = [_escape_line(line, True) for line in lines]
    while len(escaped) > 1 and len("\n".join(escaped)) > MAX_DISCORD_LENGTH:
        escaped.pop()
    return {
        "content": "\n".join(escaped)[:MAX_DISCORD_LENGTH],
        "allowed_mentions": {"parse": []},
        "flags": DISCORD_SUPPRESS_EMBEDS,
    }


def _build_teams_payload(lines: Sequence[str]) -> Payload:
    """An Adaptive Card of text runs, which unlike text blocks are not parsed as Markdown."""
    body = []
    for line in lines:
        runs = [
            {"type": "TextRun", "text": part}
            | ({"selectAction": {"type": "Action.OpenUrl", "url": part}} if index % 2 else {})
            for index, part in enumerate(_URL.split(_escape_line(line, False)))
            if part
        ]
        body.append({"type": "RichTextBlock", "inlines": runs})
    card = {"type": "AdaptiveCard", "version": "1.2", "body": body}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


_PAYLOAD_BUILDERS: dict[WebhookFormat, Callable[[Sequence[str]], Payload]] = {
    "slack": _build_slack_payload,
    "markdown": lambda lines: _build_slack_payload(lines, markdown=True),
    "discord": _build_discord_payload,
    "teams": _build_teams_payload,
}
