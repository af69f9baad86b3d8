import io
import subprocess
import sys

import openpyxl
import polars as pl
import pytest

from devtools.archive_formats import FORMAT_WRITERS
from hubbub.ingest.archives import chunking
from hubbub.ingest.archives.reader import read_archives
from tests.ingest.archives.samples import generate_posts


@pytest.mark.parametrize("name", ["Twitter v1.1, lines", "X v2, pages", "Kaggle, CSV", "Parquet"])
def test_chunks_are_bounded_in_text_size(tmp_path, monkeypatch, name):
    monkeypatch.setattr(chunking, "MAX_CHUNK_CHARACTERS", 100_000)
    posts = generate_posts(100, ["long text " * 2000])
    (path := tmp_path / "archive").write_bytes(FORMAT_WRITERS[name].write(posts))
    sizes = [sum(len(post.text) for post in chunk) for chunk in read_archives([path])]
    assert sum(sizes) == 100 * 20_000
    assert max(sizes) <= 200_000


MEASURE_READING = """
import sys, psutil
from hubbub.fileio import parquet
from hubbub.ingest.archives.reader import read_archives
process = psutil.Process()
initial = process.memory_info().rss
print(max(process.memory_info().rss for _ in read_archives([sys.argv[1]])) - initial)"""


def test_parquet_row_group_is_not_loaded_whole(tmp_path):
    numbers = pl.int_range(2000, eager=True).cast(pl.String)
    texts = numbers + " long text" * 9000  # 180 MB
    frame = pl.DataFrame({"text": texts}).with_columns(date=pl.lit("2026-03-06"))
    frame.write_parquet(path := tmp_path / "archive.parquet", row_group_size=len(frame))
    added_bytes = int(subprocess.check_output([sys.executable, "-c", MEASURE_READING, path]))
    assert added_bytes < 150 << 20


def encode_workbook_with_stray_cell(coordinate):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["date", "text"])
    workbook.active.append(["2026-03-06", "Nimbus was great"])
    workbook.active[coordinate] = " "
    workbook.save(file)
    return file.getvalue()


def test_workbook_with_distant_cell_is_read(read):
    content = encode_workbook_with_stray_cell("Z20000")
    assert read(content).get_values("text") == ["Nimbus was great"]


@pytest.mark.parametrize("coordinate", ["CQ1048576", "XFD1048576"])
def test_workbook_whose_grid_exceeds_the_memory_limit_is_refused(read, coordinate):
    result = read(encode_workbook_with_stray_cell(coordinate), "date,text\n2026-03-06,next file\n")
    assert "within 400 MB of memory" in result.error
    assert [post.text for post in result.posts] == ["next file"]
