"""Reads the answers from a filled-in labelling sheet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import md5
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from hubbub.errors import InvalidInputError
from hubbub.posts import SENTIMENTS, Rejected
from hubbub.storage import labels

ID_COLUMNS, ANSWER_COLUMNS = ("post_id", "id", "tweet_id"), ("sentiment", "label", "answer")
EXTRA_ANSWERS = {
    **dict(zip(("-1", "0", "1"), SENTIMENTS, strict=True)),
    **dict.fromkeys(("skip", "skipped", "?"), "skipped"),
    "irrelevant": "irrelevant",
}
SPREADSHEET_DIGITS = 15  # the precision to which a spreadsheet rounds a number


class SheetRow(NamedTuple):
    location: str
    ref: str
    post_id: str
    text: str
    spelling: str  # the normalized cell from which `answer` was read
    answer: str


class ImportResult(NamedTuple):
    label_count: int
    skipped_count: int
    irrelevant_count: int
    undrawn_locations: list[str]  # of the rows that match no drawn post


def compute_reference(text: str) -> str:
    """Return the sheet's `ref`, which identifies a post after a spreadsheet has rounded its id."""
    return _format_reference(md5(text.encode(), usedforsecurity=False).hexdigest())


def read_sheet(path: Path) -> list[SheetRow]:
    """Return the answered rows. Raises InvalidInputError at the first malformed one."""
    rows = list(_iter_answered_rows(path))
    if not rows:
        raise InvalidInputError(f"The sentiment column of {path} is empty. Fill it in, and save.")
    spellings = {row.spelling for row in rows}
    if spellings & {"0", "1"} and "-1" not in spellings:
        raise InvalidInputError(
            f"The labels 0 and 1 in {path} are ambiguous. Write negative, neutral or positive."
        )
    return rows


def store_answers(
    connection: Connection, keyword_id: int, rows: Sequence[SheetRow]
) -> ImportResult:
    question_digests = labels.get_question_digests(connection, keyword_id)
    by_ref = {_format_reference(digest): digest for digest in question_digests}
    mentions = labels.get_mention_digests(connection, keyword_id, [row.post_id for row in rows])
    by_id = {m.post_id: m.digest for m in mentions if m.digest in question_digests}
    answers: dict[str, str] = {}
    undrawn_locations = []
    for row in rows:
        # The id is tried last: once rounded, it may be another post's.
        digest = by_ref.get(row.ref) or by_ref.get(compute_reference(row.text))
        if (digest := digest or by_id.get(row.post_id)) is None:
            _reject_rounded_id(row)
            undrawn_locations.append(row.location)
        elif answers.setdefault(digest, row.answer) != row.answer:
            raise InvalidInputError(
                f"{row.location}: an earlier row gives this post another sentiment."
            )
    if not answers:
        raise InvalidInputError(
            "No post in the sheet was drawn for this keyword. Only a random sample can correct "
            "the figures: draw a sheet first, or correct single posts instead."
        )
    labels.update_answers(connection, keyword_id, answers)
    omitted_count = labels.skip_omitted_questions(connection, keyword_id, list(answers))
    counts = Counter(answers.values())
    return ImportResult(
        sum(counts[sentiment] for sentiment in SENTIMENTS),
        counts["skipped"] + omitted_count,
        counts["irrelevant"],
        undrawn_locations,
    )


def _format_reference(digest: str) -> str:
    return f"r{digest[:12]}"  # the letter keeps a spreadsheet from parsing it as a number


def _reject_rounded_id(row: SheetRow) -> None:
    is_rounded = set(row.post_id[SPREADSHEET_DIGITS:]) == {"0"} or "E+" in row.post_id.upper()
    if is_rounded and not (row.ref or row.text):
        raise InvalidInputError(
            f"{row.location}: a spreadsheet has rounded the id {row.post_id}. "
            "Keep the sheet's ref column, which identifies the post without it."
        )


def _iter_answered_rows(path: Path) -> Iterator[SheetRow]:
    from hubbub.fileio.table_reader import read_tables
    from hubbub.models.datasets.label_mapping import WORD_LABELS, normalize_label

    answers = {word: SENTIMENTS[index] for word, index in WORD_LABELS.items()} | EXTRA_ANSWERS
    has_columns = False
    for table in read_tables(path, ("ref", "text", *ID_COLUMNS, *ANSWER_COLUMNS)):
        keys = [table.find_column("ref"), table.find_column(*ID_COLUMNS), table.find_column("text")]
        answer_index = table.find_column(*ANSWER_COLUMNS)
        if answer_index is None or keys == [None] * 3:
            continue
        has_columns = True
        for row in table.iter_rows():
            if isinstance(row, Rejected):
                raise InvalidInputError(f"{row.where}: {row.reason}. Fix that row.")
            location, cells = table.format_location(row[0]), row[1]
            if not (spelling := normalize_label(cells[answer_index])):
                continue
            if spelling not in answers:
                raise InvalidInputError(
                    f"{location}: {cells[answer_index][:40]!r} is not a sentiment. "
                    "Write negative, neutral, positive, irrelevant or skip."
                )
            ref, post_id, text = ("" if index is None else cells[index] for index in keys)
            post_id = post_id.strip().removeprefix("'")
            yield SheetRow(
                location, ref.strip().lower(), post_id, text, spelling, answers[spelling]
            )
    if not has_columns:
        raise InvalidInputError(
            f"{path} needs the columns post_id and sentiment. Check its first row."
        )
