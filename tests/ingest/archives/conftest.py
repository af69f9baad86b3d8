from dataclasses import dataclass, field

import pytest

from hubbub.errors import HubbubError
from hubbub.ingest.archives.observer import RecordingObserver
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.archives.reader import read_archives
from hubbub.posts import Post, Rejected


@dataclass
class ReadResult:
    mappings: list
    warnings: list
    posts: list = field(default_factory=list)
    removals: list = field(default_factory=list)
    rejected: list = field(default_factory=list)
    error: str | None = None

    @property
    def valid_posts(self):
        """The posts, after asserting that nothing was rejected."""
        assert (self.rejected, self.error) == ([], None)
        return self.posts

    def get_values(self, name):
        return [getattr(post, name) for post in self.valid_posts]

    def get_rows(self, *names):
        return list(zip(*map(self.get_values, names), strict=True))


@pytest.fixture
def read(tmp_path):
    """Read paths, or content that is first written to files without an extension."""

    def read_sources(*sources, **options):
        paths, observer = list(sources), RecordingObserver()
        result = ReadResult(observer.mappings, observer.warnings)
        for index, source in enumerate(sources):
            if isinstance(source, str | bytes):
                paths[index] = tmp_path / f"archive{index or ''}"
                paths[index].write_bytes(source if isinstance(source, bytes) else source.encode())
        events_by_type = {Post: result.posts, Rejected: result.rejected}
        try:
            for chunk in read_archives(paths, ArchiveOptions(**options), observer):
                for event in chunk:
                    events_by_type.get(type(event), result.removals).append(event)
        except HubbubError as error:
            result.error = str(error)
        return result

    return read_sources
