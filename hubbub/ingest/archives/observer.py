"""The callbacks through which the archive reader reports what it does."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MAX_RECORDED_MESSAGES = 30


@dataclass(frozen=True)
class FileMapping:
    """How a file, sheet or frame was interpreted."""

    name: str
    format: str  # a decoder's name, or "table"
    columns: Mapping[str, str] = field(default_factory=dict)  # field -> column, for a table


class ReadObserver:
    """Every method does nothing by default."""

    def on_progress(self, bytes_read: int, total_bytes: int | None) -> None:
        """`total_bytes` is None for a pipe."""

    def on_mapping(self, mapping: FileMapping) -> None:
        """Called before the first post of each file."""

    def on_warning(self, message: str) -> None:
        """Called for a skipped file, or for data that may have been misread."""


class RecordingObserver(ReadObserver):
    """Records and forwards the first mapping of each layout and a bounded number of warnings."""

    def __init__(self, observer: ReadObserver | None = None) -> None:
        self._observer = observer or ReadObserver()
        self.mappings: list[FileMapping] = []
        self.warnings: list[str] = []

    def on_progress(self, bytes_read: int, total_bytes: int | None) -> None:
        self._observer.on_progress(bytes_read, total_bytes)

    def on_mapping(self, mapping: FileMapping) -> None:
        layout = mapping.format, mapping.columns
        is_new = all((other.format, other.columns) != layout for other in self.mappings)
        if is_new and len(self.mappings) < MAX_RECORDED_MESSAGES:
            self.mappings.append(mapping)
            self._observer.on_mapping(mapping)

    def on_warning(self, message: str, *, is_essential: bool = False) -> None:
        if len(self.warnings) == MAX_RECORDED_MESSAGES and not is_essential:
            message = f"More than {MAX_RECORDED_MESSAGES} warnings; the others are omitted."
        if len(self.warnings) <= MAX_RECORDED_MESSAGES or is_essential:
            self.warnings.append(message)
            self._observer.on_warning(message)
