"""Shows how archives would be read, without a database."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hubbub.ingest.archives.observer import FileMapping, RecordingObserver
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.archives.reader import read_archives
from hubbub.posts import Post, Rejected

PREVIEW_POST_COUNT = 5  # for each path
PREVIEW_REJECTION_COUNT = 5


@dataclass(frozen=True)
class ArchivePreview:
    mappings: list[FileMapping]
    posts: list[Post]
    rejections: list[Rejected]
    warnings: list[str]


def preview_archives(
    paths: Iterable[str | Path], options: ArchiveOptions | None = None
) -> ArchivePreview:
    """Parse the start of each path. Raises InvalidInputError if one holds no posts."""
    recorder = RecordingObserver()
    posts: list[Post] = []
    rejections: list[Rejected] = []
    for path in paths:
        path_posts: list[Post] = []
        with closing(read_archives([path], options, recorder)) as chunks:
            for chunk in chunks:
                path_posts += (event for event in chunk if isinstance(event, Post))
                rejections += (event for event in chunk if isinstance(event, Rejected))
                del rejections[PREVIEW_REJECTION_COUNT:]
                if len(path_posts) >= PREVIEW_POST_COUNT:
                    break
        posts += path_posts[:PREVIEW_POST_COUNT]
    return ArchivePreview(recorder.mappings, posts, rejections, recorder.warnings)
