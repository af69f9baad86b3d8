import bz2
import gzip
import io
import lzma
import sys
from compression import zstd

import pytest

from devtools.archive_formats import FORMAT_WRITERS
from hubbub.errors import HubbubError
from hubbub.ingest.archives.observer import ReadObserver
from hubbub.ingest.archives.reader import read_archives
from tests.ingest.archives.samples import encode_tar, encode_v1_lines, encode_zip, generate_posts

POSTS = generate_posts()
CONTAINER_ENCODERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd.compress,
    "zip": lambda content: encode_zip({"a/b": content, "__MACOSX/a/._b": b"\0\5"}),
    "tar": lambda content: encode_tar({"./a/b": content}),
    "tar.gz": lambda content: encode_tar({"b": content}, "w:gz"),
    "bz2 in tar": lambda content: encode_tar({"b": bz2.compress(content)}),
    "joined gz": lambda content: gzip.compress(content[:99]) + gzip.compress(content[99:]),
}


@pytest.mark.parametrize("container", CONTAINER_ENCODERS)
@pytest.mark.parametrize("shape", ["Twitter v1.1, one array", "Kaggle, CSV", "xlsx", "Parquet"])
def test_containers_are_detected_by_content(read, container, shape):
    content = FORMAT_WRITERS[shape].write(POSTS)
    assert read(CONTAINER_ENCODERS[container](content)).get_values("text") == [
        post.text for post in POSTS
    ]


@pytest.mark.parametrize("container", ["gz", "xz", "zst", "tar", "tar.gz"])
def test_truncated_container_yields_leading_posts_and_a_rejection(read, container):
    posts = generate_posts(4000)
    encoded = CONTAINER_ENCODERS[container](encode_v1_lines(posts))
    result = read(encoded[: len(encoded) * 2 // 3])
    assert len(result.posts) > 1500
    assert result.posts == posts[: len(result.posts)]
    assert "cut off" in result.rejected[-1].reason


def test_truncated_tar_keeps_complete_records(read):
    encoded = encode_tar({"a": encode_v1_lines(POSTS[:1]), "b": encode_v1_lines(POSTS[1:])})
    assert read(encoded[: encoded.index(b"Nimbus again")]).posts == POSTS[:2]


def test_directory_is_read_in_order_and_skipped_files_are_reported(read, tmp_path):
    directory = tmp_path / "directory"
    (directory / "later").mkdir(parents=True)
    (directory / "later/b.gz").write_bytes(gzip.compress(encode_v1_lines(POSTS[1:])))
    (directory / "a.jsonl").write_bytes(encode_v1_lines(POSTS[:1]))
    (directory / ".hidden").write_bytes(encode_v1_lines(POSTS))
    (directory / "README.txt").write_text("Collected in March.\n")
    result = read(directory)
    assert result.valid_posts == POSTS
    assert ["README.txt" in note for note in result.warnings] == [True]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(encode_v1_lines(POSTS))))
    )
    assert [post for chunk in read_archives(["-"]) for post in chunk] == POSTS


def test_missing_path_raises_before_anything_is_read(tmp_path):
    (tmp_path / "good").write_bytes(encode_v1_lines(POSTS))
    with pytest.raises(HubbubError, match=r"Cannot open .*gone"):
        next(read_archives([tmp_path / "good", tmp_path / "gone"]))


def test_deeply_nested_containers_are_rejected(read):
    content = encode_v1_lines(POSTS)
    for _ in range(12):
        content = gzip.compress(content)
    assert "nested more than 8 deep" in read(content).error


@pytest.mark.parametrize("shape", ["Twitter v1.1, lines", "Twitter v1.1, one array", "Kaggle, CSV"])
def test_first_chunk_is_yielded_before_end_of_file(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("hubbub.fileio.discovery.BLOCK_SIZE", 10_000)
    monkeypatch.setattr("hubbub.fileio.encoding.BLOCK_SIZE", 10_000)
    monkeypatch.setattr("hubbub.ingest.archives.chunking.CHUNK_SIZE", 100)
    (path := tmp_path / "big").write_bytes(FORMAT_WRITERS[shape].write(generate_posts(2000)))
    progress = []
    observer = ReadObserver()
    observer.on_progress = lambda bytes_read, total: progress.append(bytes_read / total)
    next(read_archives([path], observer=observer))
    assert progress[-1] < 0.4
