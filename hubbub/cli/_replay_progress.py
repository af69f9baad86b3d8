"""Prints a replay's progress bar, warnings and summary to standard error."""

import sys
from datetime import timedelta
from typing import Self

from hubbub.formatting import format_duration
from hubbub.posts import Batch, Rejected
from hubbub.rendering.archives import (
    format_mapping,
    format_rejection,
    format_warning,
    spell_options_as_flags,
)
from hubbub.rendering.terminal import create_console, print_stderr
from hubbub.services.context import Context
from hubbub.services.replay import FileMapping, ReplayCounts, ReplayObserver
from hubbub.services.scoring_estimate import measure_scoring_speeds

MIN_MENTIONS_FOR_MODEL_HINT = 20_000


class ReplayProgress(ReplayObserver):
    def __init__(self, context: Context, model: str | None) -> None:
        from rich import progress

        self._context = context
        self._model = model
        self._has_checked_model = False
        self._completed_fraction: float | None = None
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.description}"),
            progress.TimeRemainingColumn(),
            console=create_console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            self._bar.stop()

    def on_progress(self, bytes_read: int, total_bytes: int | None) -> None:
        self._completed_fraction = bytes_read / total_bytes if total_bytes else None
        self._bar.update(self._task, completed=bytes_read, total=total_bytes)

    def on_mapping(self, mapping: FileMapping) -> None:
        if mapping.columns:
            print_stderr(format_mapping(mapping))

    def on_warning(self, message: str) -> None:
        print_stderr(format_warning(message))

    def on_rejection(self, record: Rejected) -> None:
        print_stderr(spell_options_as_flags(format_rejection(record)))

    def on_batch(self, batch: Batch, counts: ReplayCounts) -> None:
        description = f"{counts.read_count:,} read, {counts.matched_count:,} matched"
        self._bar.update(self._task, description=description)
        expected_count = counts.matched_count / (self._completed_fraction or 1)
        is_long_replay = expected_count >= MIN_MENTIONS_FOR_MODEL_HINT
        if is_long_replay and batch.mentions and not self._has_checked_model:
            self._has_checked_model = True
            self._suggest_fast_model(batch, expected_count)

    def _suggest_fast_model(self, batch: Batch, expected_count: float) -> None:
        texts = [mention.post.text for mention in batch.mentions]
        if speeds := measure_scoring_speeds(self._context, self._model, texts):
            balanced, fast = (
                format_duration(timedelta(seconds=max(expected_count * s, 1))) for s in speeds
            )
            count = round(expected_count, -3) if self._completed_fraction else expected_count
            print_stderr(
                f"Scoring {count:,.0f} new posts takes about {balanced} with 'balanced'. "
                f"With --model fast, which is less accurate: {fast}."
            )
