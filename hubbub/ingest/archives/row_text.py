"""Extracts the text of a table row: repaired, complete, and for a repost the original's."""

import re
from collections.abc import Mapping, Sequence

from hubbub.fileio.csv_escaping import FORMULA_PREFIXES
from hubbub.ingest.archives import cell_parsers, text_repair
from hubbub.ingest.archives.cell_parsers import FALSE_VALUES, REPOST_VALUES, get_cell
from hubbub.ingest.decoders import reddit
from hubbub.ingest.normalization import convert_html_to_text, strip_repost_prefix
from hubbub.ingest.number_parser import MISSING_VALUES

type Rows = Sequence[Sequence[str]]

_HTML_MARKERS = {"mastodon": re.compile(r"^<p>"), "youtube": re.compile(r"<br\s*/?>|<a href=")}
_REPOST_FIELDS = ("is_repost", "repost_of", "references", "original_author")
_NON_REPOST_CELLS = {
    spelling
    for value in (*FALSE_VALUES, *MISSING_VALUES, "tweet", "original", "reply")
    for spelling in (value, value.upper(), value.title())
}


class TextParser:
    """With `is_verbatim` nothing is repaired. With `is_json`, \\n is never an escape."""

    def __init__(self, indexes: Mapping[str, int], is_verbatim: bool, is_json: bool) -> None:
        self._indexes = indexes
        self._is_verbatim = is_verbatim
        self._has_line_breaks = is_json
        self._has_original = "original_text" in indexes or "original" in indexes

    def parse_column(self, rows: Rows) -> list[str]:
        indexes = self._indexes
        text_index = indexes["text"]
        texts = [cells[text_index] for cells in rows]
        if self._is_verbatim:
            return list(map(_unescape_formula, texts)) if "hubbub" in indexes else texts
        for number, cells in enumerate(rows) if "long_text" in indexes else ():
            if (long_text := cells[indexes["long_text"]]).lower() not in MISSING_VALUES:
                texts[number] = long_text
        if ("twarc" in indexes or len(texts) > 5) and all(map(text_repair.is_json_string, texts)):
            texts = list(map(text_repair.parse_json_string, texts))
        else:
            self._has_line_breaks = self._has_line_breaks or "\n" in "".join(texts)
            self.repair_column(texts)
        for number, cells in enumerate(rows) if "extended" in indexes else ():
            nested_text, _ = cell_parsers.parse_nested_post(cells[indexes["extended"]])
            texts[number] = nested_text or texts[number]
        return texts

    def repair_column(self, values: list[str]) -> None:
        for number in () if self._is_verbatim else text_repair.find_damaged_texts(values):
            values[number] = self._repair_text(values[number])

    def _repair_text(self, text: str) -> str:
        return text_repair.repair_text(text, "twarc" in self._indexes or not self._has_line_breaks)

    def adapt_text(
        self, cells: Sequence[str], platform: str, text: str, is_submission: bool
    ) -> str:
        """Prepend a Reddit submission's title, or strip the markup of platforms that use HTML."""
        if self._is_verbatim:
            return text
        if is_submission:
            title = self._repair_text(get_cell(cells, self._indexes, "title"))
            body = "" if text.lower() in MISSING_VALUES else text
            return reddit.join_text("" if body.startswith(title) else title, body)
        marker = _HTML_MARKERS.get(platform)
        return convert_html_to_text(text) if marker and marker.search(text) else text

    def extract_reposts(self, rows: Rows, texts: list[str]) -> dict[int, str | None]:
        """Return the original's id by row number, and put the original's text in `texts`."""
        indexes = self._indexes
        numbers = {number for number, text in enumerate(texts) if text[:4] == "RT @"}
        for index in (indexes[name] for name in _REPOST_FIELDS if name in indexes):
            numbers.update(
                [
                    number
                    for number, cells in enumerate(rows)
                    if cells[index] not in _NON_REPOST_CELLS
                ]
            )
        flag_index, id_index = indexes.get("is_repost", -1), indexes.get("repost_of", -1)
        has_other_fields = "references" in indexes or "original_author" in indexes
        original_ids = {}
        for number in numbers:
            cells, text = rows[number], texts[number]
            flag, id_cell = cells[flag_index].strip().lower(), cells[id_index]
            is_repost = flag in REPOST_VALUES
            original_id = cell_parsers.parse_referenced_id(id_cell) if id_cell else None
            if has_other_fields and flag not in FALSE_VALUES:
                references = get_cell(cells, indexes, "references")
                original_id = original_id or cell_parsers.parse_reposted_id(references)
                original_author = get_cell(cells, indexes, "original_author")
                is_repost |= original_author.lower() not in MISSING_VALUES
            if is_repost and not original_id and "referenced_id" in indexes:
                original_id = cell_parsers.parse_referenced_id(cells[indexes["referenced_id"]])
            original_text = ""
            if self._has_original and (is_repost or original_id or text[:4] == "RT @"):
                original_text, nested_id = self._parse_original(cells)
                original_id = original_id or nested_id
            stripped = original_text or strip_repost_prefix(text)
            has_prefix = stripped != text and flag not in FALSE_VALUES
            if is_repost or original_id or original_text or has_prefix:
                original_ids[number], texts[number] = original_id, stripped
        return original_ids

    def _parse_original(self, cells: Sequence[str]) -> tuple[str, str | None]:
        text = get_cell(cells, self._indexes, "original_text")
        if text.lower() in MISSING_VALUES:
            return cell_parsers.parse_nested_post(get_cell(cells, self._indexes, "original"))
        return self._repair_text(text), None


def _unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and text.startswith(FORMULA_PREFIXES, 1) else text
