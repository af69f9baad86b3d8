"""Parses table cells that hold flags, references or whole serialized records."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce

from hubbub.fileio.json_splitter import parse_json
from hubbub.ingest.number_parser import MISSING_VALUES, parse_id
from hubbub.ingest.permalinks import parse_permalink

TRUE_VALUES = {"true", "1", "1.0", "yes", "y", "t", "wahr", "ja", "истина", "да"}
FALSE_VALUES = {"false", "0", "0.0", "no", "n", "f", "falsch", "nein", "ложь", "нет"}
REPOST_VALUES = TRUE_VALUES | {"retweet", "retweeted", "repost", "share", "mentionsinretweet"}

_PROFILE_HANDLE = re.compile(r"""(?:username|screen_name)(?:["']: ?u?|=)["'](\w+)""")
_PROFILE_FOLLOWERS = re.compile(r"""followers(?:Count|_count)?(?:["']: ?|=)(\d{1,12})""")

_REPOSTED = re.compile(r"""type["']?[:=] ?["']?retweeted""")
_ID = re.compile(r"""\bid["']?[:=] ?["']?(\d+)""")

# An unclosed string runs to the end, so that a quote inside it cannot restart the search.
_STRING = r"""(?:'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?)"""
_OBJECT = reduce(
    lambda inner, _: rf"""\{{(?:[^{{}}'"]++|{_STRING}|{inner})*+\}}""", range(12), "(?!)"
)
_FIELD = re.compile(rf"({_STRING})(?:: ?u?({_STRING}|{_OBJECT}|\d+))?|{_OBJECT}")


def get_cell(cells: Sequence[str], indexes: Mapping[str, int], field_name: str) -> str:
    return cells[indexes[field_name]] if field_name in indexes else ""


def parse_referenced_id(cell: str) -> str | None:
    """Return the id of the post that `cell` refers to by id or by link."""
    if "/" in cell and (linked := parse_permalink(cell)):
        return linked.post_id
    post_id = parse_id(cell)
    return None if post_id and post_id.lower() in FALSE_VALUES else post_id


def parse_language(cell: str) -> str:
    """Return the first tag of a list such as ['en', 'de'] or en|de, or "" for a missing value."""
    if cell.lower() in MISSING_VALUES:
        return ""
    return tag[0] if (tag := re.search(r"[^\W\d][\w-]*", cell)) else ""


def find_zeroed_ids(ids: Sequence[str], texts: Sequence[str]) -> set[str]:
    """Return the ids whose digits after the fifteenth were zeroed by a spreadsheet.

    Some real ids end in zeros, so an id counts as zeroed only if most long ids end in zeros, or
    if it occurs with different texts.
    """
    if "00\0" not in "\0".join(ids) + "\0":
        return set()
    suspects = [
        (post_id, text)
        for post_id, text in zip(ids, texts, strict=True)
        if post_id.endswith("00") and len(post_id) > 16 and not post_id[15:].strip("0")
    ]
    last_texts = dict(suspects)
    if len(suspects) > 1 and 2 * len(suspects) > sum(len(post_id) > 16 for post_id in ids):
        return set(last_texts)
    return {post_id for post_id, text in suspects if last_texts[post_id] != text}


def parse_profile(cell: str) -> tuple[str | None, int | None]:
    """Return the handle and follower count in a user record, as JSON or a Python repr."""
    handle, followers = _PROFILE_HANDLE.search(cell), _PROFILE_FOLLOWERS.search(cell)
    return handle[1] if handle else None, int(followers[1]) if followers else None


def parse_nested_post(cell: str) -> tuple[str, str | None]:
    """Return the text and id of a tweet record, as JSON or a Python repr.

    ast.literal_eval would take ten times as long, because it parses every field.
    """
    if not cell.startswith("{"):
        return "", None
    fields = {key[1:-1]: value for key, value in _FIELD.findall(cell, 1)}
    names = ("full_text", "rawContent", "content", "text")
    text = parse_nested_post(fields.get("extended_tweet", ""))[0]
    if not text and (quoted := next(filter(None, map(fields.get, names)), None)):
        with suppress(ValueError):
            # The key's quotes tell `parse_json` which escape syntax applies.
            text = parse_json(
                f'{{"text": {quoted}}}' if cell[1] == '"' else f"{{'text': {quoted}}}"
            )["text"]
    return text if isinstance(text, str) else "", parse_id(fields.get("id", ""))


def parse_reposted_id(references: str) -> str | None:
    """Return the reposted id in API v2's referenced_tweets, as JSON or a tweepy repr."""
    found = (_ID.search(part) for part in re.split("[{<]", references) if _REPOSTED.search(part))
    return next((match[1] for match in found if match), None)
