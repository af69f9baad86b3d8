"""An export contains exactly the stored posts, and fails with one clear error."""

import csv
import errno
import io
import os

import polars as pl
import pytest

from devtools.support import build_post, execute_sql, store_labeled_posts
from hubbub.errors import DatabaseUnavailableError, UnavailableError
from hubbub.services import export
from hubbub.services.filters import MentionFilter
from hubbub.storage import post_search

TEXTS = [
    "=1+1",
    "@fan, look",
    'Two\nlines, "quoted"',
    "100% sure_thing a\\b",
    "Größe ÄRGER (a+b)*",
    "Ужасный ФИЛЬМ [1] ^$.",
    "😍 Love it",
]
FORMATS = ("csv", "jsonl", "parquet")
NIMBUS = MentionFilter(["Nimbus"])


@pytest.fixture(autouse=True)
def stored_posts(database, monkeypatch):
    monkeypatch.setattr(post_search, "MAX_BATCH_ROWS", 3)
    posts = [
        build_post(2**62 + n, text, followers=n or None, likes=n or None)
        for n, text in enumerate(TEXTS)
    ]
    store_labeled_posts(database, [(post, post.followers and "positive") for post in posts])


def export_bytes(context, export_format, mention_filter=NIMBUS, **options):
    export.export_mentions(context, mention_filter, export_format, file := io.BytesIO(), **options)
    return file.getvalue()


def test_frame_parquet_and_json_lines_equal_the_mentions_view(context, database):
    frame = export.get_mentions(context, NIMBUS)
    rounded = frame.with_columns(pl.col(pl.Float32).cast(pl.Float64).round(3))
    assert rounded.rows() == execute_sql(database, "SELECT * FROM mentions ORDER BY post_id")
    assert pl.read_parquet(export_bytes(context, "parquet")).equals(frame)
    assert pl.read_ndjson(export_bytes(context, "jsonl"), schema=frame.schema).equals(frame)


def test_csv_escapes_formulas(context):
    rows = list(csv.DictReader(io.StringIO(export_bytes(context, "csv").decode(), newline="")))
    assert [row["text"] for row in rows] == ["'=1+1", "'@fan, look", *TEXTS[2:]]
    assert (rows[0]["followers"], rows[0]["posted_at"]) == ("", "2026-03-06T12:00:00+00:00")


def test_ids_only_and_empty_exports(context):
    assert pl.read_parquet(export_bytes(context, "parquet", ids_only=True)).shape == (len(TEXTS), 2)
    no_match = MentionFilter(["Nimbus"], search="absent")
    assert export_bytes(context, "csv", no_match, ids_only=True) == b"platform,post_id\n"
    assert export_bytes(context, "jsonl", no_match) == b""
    assert pl.read_parquet(export_bytes(context, "parquet", no_match)).is_empty()
    assert export.get_mentions(context, no_match).shape == (0, len(export.MENTION_SCHEMA))


def test_batches_are_bounded_in_characters(database, monkeypatch):
    monkeypatch.setattr(post_search, "MAX_BATCH_CHARACTERS", 20)
    batches = post_search.iter_post_batches(database, NIMBUS, ["text"])
    assert [len(batch) for batch in batches] == [3, 2, 1, 1]


@pytest.mark.parametrize("export_format", FORMATS)
def test_database_error_during_export_is_propagated(context, monkeypatch, export_format):
    def fail_after_first_batch(*arguments):
        yield next(post_search.iter_post_batches(*arguments))
        raise DatabaseUnavailableError("Cannot reach Postgres.")

    monkeypatch.setattr(export, "iter_post_batches", fail_after_first_batch)
    with pytest.raises(DatabaseUnavailableError):
        export_bytes(context, export_format)


@pytest.mark.parametrize("export_format", FORMATS)
def test_write_error_names_its_cause(context, export_format):
    class SizeLimitedFile(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > 1000:
                raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
            return super().write(data)

    with pytest.raises(UnavailableError, match=r"^Cannot write the export: File too large\. .*$"):
        export.export_mentions(context, NIMBUS, export_format, SizeLimitedFile())


def test_command_infers_format_and_keeps_the_previous_file_on_error(hubbub, tmp_path):
    hubbub("export", "nimbus", "--output", path := tmp_path / "posts.parquet")
    assert "Cirrus" in hubbub.read_error("export", "Cirrus", "--output", path)
    reversed_range = ("--since", "2026-03-07", "--until", "2026-03-06")
    assert "2026-03-07" in hubbub.read_error("export", "nimbus", *reversed_range, "--output", path)
    assert pl.read_parquet(path)["text"].to_list() == TEXTS
    assert list(tmp_path.iterdir()) == [path]
