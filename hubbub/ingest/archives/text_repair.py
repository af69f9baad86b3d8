"""Reverses the escaping and mis-decoding that export scripts apply to texts."""

import ast
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from hubbub.fileio.json_splitter import parse_json

# R writes <U+00FC> for a character and <ed> for a byte that its locale cannot represent.
_R_ESCAPES = re.compile(r"(?:<U\+[\dA-F]{4}(?:[\dA-F]{4})?>|<[89a-f][\da-f]>)+")
_BACKSLASH_ESCAPES = re.compile(
    r"""(?:\\x[\da-fA-F]{2})+|(?:\\u[\da-fA-F]{4})+|\\U000[\da-fA-F]{5}|\\[nrt\\/"']"""
)
_UNICODE_ESCAPE = re.compile(r"\\(?:u[\da-fA-F]{4}|U000[\da-fA-F]{5}|x[c-f][\da-f]\\x)")
_SIMPLE_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\")
_LITERAL_PREFIXES = ("b'", 'b"', '{"text"')
# UTF-8 lead bytes that were decoded as Latin-1 or Windows-1252, as Windows-1251, and as Mac Roman.
# Single characters are the fastest to search for. ftfy decides whether a text is really damaged.
_MOJIBAKE_MARKERS = "ÂÃÅÐØÙâð¤¸\x81±" + "Ђџѕµ" + "‚√ò"


def find_damaged_texts(texts: Sequence[str]) -> set[int]:
    """Return the indexes of the `texts` that a repair may change, by searching them all at once."""
    joined = "\0" + "\0".join(texts)
    indexes: set[int] = set()
    for marker in ("\\", *(_MOJIBAKE_MARKERS if not joined.isascii() else ())):
        if marker in joined:
            indexes.update([index for index, text in enumerate(texts) if marker in text])
    if "\0b" in joined or "\0{" in joined:
        indexes.update([i for i, text in enumerate(texts) if text.startswith(_LITERAL_PREFIXES)])
    if "<" in joined:
        indexes.update([index for index, text in enumerate(texts) if "<" in text])
    return indexes


def _has_mojibake(text: str) -> bool:
    return any(marker in text for marker in _MOJIBAKE_MARKERS)


def repair_text(text: str, has_escaped_line_breaks: bool) -> str:
    """Repair `text`. A lone \\n is decoded only if the table `has_escaped_line_breaks`."""
    if text.startswith(("b'", 'b"')) and text.endswith(text[1]):
        return _parse_bytes_literal(text)
    if text.startswith('{"text"'):
        return _join_text_segments(text)
    if "\\" in text and (
        _UNICODE_ESCAPE.search(text)
        or (has_escaped_line_breaks and "\\n" in text and not _WINDOWS_PATH.search(text))
    ):
        text = _BACKSLASH_ESCAPES.sub(_decode_backslash_escapes, parse_json_string(text))
    if "<" in text:
        text = _R_ESCAPES.sub(_decode_r_escapes, text)
    if not text.isascii() and _has_mojibake(text):
        import ftfy

        text = _join_surrogates(ftfy.fix_encoding(text))
    return text


def is_json_string(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"' and parse_json_string(text) != text


def parse_json_string(text: str) -> str:
    """Decode `text` if it is a JSON string with its quotes, as old twarc-csv versions wrote."""
    if text.startswith('"'):
        with suppress(ValueError):
            if isinstance(value := parse_json(f"[{text}]"), list) and len(value) == 1:
                return str(value[0])
    return text


def _parse_bytes_literal(text: str) -> str:
    """Decode a cell such as b'caf\\xc3\\xa9', from a script that wrote text.encode()."""
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        if isinstance(value := ast.literal_eval(text), bytes):
            return value.decode("utf-8", "replace")
    return text


def _join_text_segments(text: str) -> str:
    """Decode a cell such as {"text":"a"},{"text":"b"}, from Google Takeout."""
    with suppress(ValueError, TypeError, AttributeError):
        return "".join(segment.get("text", "") for segment in parse_json(f"[{text}]"))
    return text


def _decode_backslash_escapes(match: re.Match[str]) -> str:
    kind = match[0][1]
    if kind not in "xuU":
        return _SIMPLE_ESCAPES.get(kind, kind)
    codes = [int(code, 16) for code in match[0].split(f"\\{kind}")[1:]]
    return _decode_code_units(codes, are_bytes=kind == "x")


def _decode_r_escapes(match: re.Match[str]) -> str:
    codes = [int(code, 16) for code in re.findall(r"[\dA-Fa-f]{2,}", match[0])]
    if len(codes) == 1 and "U+" not in match[0]:
        return match[0]  # a tag such as <dd>
    return _decode_code_units(codes, are_bytes=max(codes) < 256 and not match[0].startswith("<U"))


def _decode_code_units(codes: list[int], are_bytes: bool) -> str:
    if are_bytes:
        with suppress(UnicodeError):
            return _join_surrogates(bytes(codes).decode("utf-8", "surrogatepass"))
    return _join_surrogates("".join(chr(code) for code in codes if code < 0x110000))


def _join_surrogates(text: str) -> str:
    """Combine surrogate pairs and drop lone surrogates."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
