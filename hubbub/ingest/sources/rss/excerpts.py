"""Shortens an article to its title and the sentences around the matches."""

import re
from bisect import bisect_right

from msgspec.structs import replace

from hubbub.posts import Mention, Span

MAX_EXCERPT_LENGTH = 1500
# Bounds a passage in text without punctuation.
MAX_CONTEXT_LENGTH = 300
OMISSION = " … "

# A full stop after one or two letters, as in "U.S." or "Dr.", does not end a sentence.
_SENTENCE_BREAK = re.compile(r"(?:(?<=\w{3})\.|(?<=\W)\.|[!?…])[\"'”’»)]*\s+|[。！？]|\n+")


def shorten_mention(mention: Mention) -> Mention:
    """Keep the title, and each matching sentence with one sentence on either side."""
    text = mention.post.text
    title_end = text.find("\n\n", 0, MAX_CONTEXT_LENGTH + 2)
    body_start = title_end + 2 if title_end >= 0 else 0
    boundaries = [
        body_start,
        *(m.end() for m in _SENTENCE_BREAK.finditer(text, body_start)),
        len(text),
    ]
    # Where only the title matches, the body's opening gives the context.
    anchors = [span for span in mention.spans if span[1] > body_start] or [(body_start, body_start)]
    passages: list[Span] = []
    for anchor in anchors:
        extended = _join_adjacent([*passages, _find_passage(text, boundaries, anchor)])
        if passages and sum(end - start for start, end in extended) > MAX_EXCERPT_LENGTH:
            break
        passages = extended

    excerpt, spans = "", []
    for start, end in _join_adjacent([(0, body_start), *passages]):
        if excerpt and not excerpt.endswith("\n"):
            excerpt = excerpt.rstrip() + OMISSION
        offset = len(excerpt) - start
        spans += [(a + offset, b + offset) for a, b in mention.spans if start <= a and b <= end]
        excerpt += text[start:end]
    return replace(mention, post=replace(mention.post, text=excerpt.rstrip()), spans=spans)


def _find_passage(text: str, boundaries: list[int], anchor: Span) -> Span:
    first = max(bisect_right(boundaries, anchor[0]) - 2, 0)
    last = min(bisect_right(boundaries, max(anchor[1] - 1, anchor[0])) + 1, len(boundaries) - 1)
    start, end = boundaries[first], boundaries[last]
    # Beyond the limit, cut at a space so that no partial word can match.
    if anchor[0] - start > MAX_CONTEXT_LENGTH:
        limit = anchor[0] - MAX_CONTEXT_LENGTH
        start = text.find(" ", limit, anchor[0]) + 1 or limit
    if end - anchor[1] > MAX_CONTEXT_LENGTH:
        limit = anchor[1] + MAX_CONTEXT_LENGTH
        end = space if (space := text.rfind(" ", anchor[1], limit)) > 0 else limit
    return start, end


def _join_adjacent(ranges: list[Span]) -> list[Span]:
    joined = ranges[:1]
    for start, end in ranges[1:]:
        if start <= joined[-1][1]:
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined
