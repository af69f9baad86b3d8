"""Converts the HTML of articles and comments to plain text."""

import re
from html.parser import HTMLParser

_BLOCK_TAGS = frozenset(
    {"p", "div", "pre", "blockquote", "figure", "figcaption", "section", "table", "ul", "ol", "hr"}
    | {f"h{level}" for level in range(1, 7)}
)
_SEPARATORS = dict.fromkeys(_BLOCK_TAGS, "\n\n") | {"br": "\n", "li": "\n", "tr": "\n", "td": " "}
_HIDDEN_TAGS = ("script", "style")
_WHITESPACE = re.compile(r"\s+")


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_hidden = tag in _HIDDEN_TAGS
        self.parts.append(_SEPARATORS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self.parts.append("\n\n" if tag in _BLOCK_TAGS else "")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.parts.append(_WHITESPACE.sub(" ", data))


def extract_text(html: str) -> str:
    """Block elements, closed or not, become paragraphs. Inline elements leave no gap."""
    extractor = _TextExtractor()
    extractor.feed(html)
    extractor.close()
    lines = (" ".join(line.split()) for line in "".join(extractor.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
