"""Computes the geometry of the HTML report's SVG charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, groupby
from math import ceil
from typing import NamedTuple
from zoneinfo import ZoneInfo

from hubbub.services.report_document import Bar, KeywordSection

WIDTH, VOLUME_HEIGHT, NET_HEIGHT = 640, 96, 56
MAX_TIME_TICKS = 8
MIN_POSTS_FOR_NET = 5  # a bar with fewer scored posts has no point on the net line


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    style: str


class Tick(NamedTuple):
    position: float
    label: str


@dataclass(frozen=True)
class TimelineChart:
    bar_duration: timedelta
    rectangles: list[Rectangle]
    alert_bands: list[Rectangle]
    net_lines: list[str]  # the `points` of each unbroken part
    volume_ticks: list[Tick]
    time_ticks: list[Tick]
    model_changes: list[float]
    width: int = WIDTH
    volume_height: int = VOLUME_HEIGHT
    net_height: int = NET_HEIGHT


def build_timeline_chart(section: KeywordSection, tz: str) -> TimelineChart:
    bars = section.bars
    since, until = bars[0].start, bars[-1].end

    def scale_time(timestamp: datetime) -> float:
        return round(WIDTH * min(1, max(0, (timestamp - since) / (until - since))), 1)

    top = _round_up_to_tick(max(bar.posts for bar in bars))
    rectangles = [
        rectangle
        for bar in bars
        for rectangle in _stack_bar(bar, scale_time(bar.start), scale_time(bar.end), top)
    ]
    bands = []
    for alert in section.alerts:
        left, right = scale_time(alert.started_at), scale_time(alert.ended_at)
        bands.append(Rectangle(left, 0, round(max(right - left, 3), 1), VOLUME_HEIGHT, "alert"))
    net_lines = [
        " ".join(
            f"{scale_time(bar.start + (bar.end - bar.start) / 2)},"
            f"{NET_HEIGHT * (1 - (bar.net or 0)) / 2:.1f}"
            for bar in run
        )
        for has_net, run in groupby(bars, key=_has_enough_posts)
        if has_net
    ]
    first_hours = sorted(usage.first_hour for usage in section.models)
    return TimelineChart(
        bar_duration=sorted(bar.end - bar.start for bar in bars)[len(bars) // 2],
        rectangles=rectangles,
        alert_bands=bands,
        net_lines=net_lines,
        volume_ticks=[Tick(VOLUME_HEIGHT * (1 - n / top), f"{n:,}") for n in (0, top // 2, top)],
        time_ticks=[Tick(scale_time(t), label) for t, label in _select_time_ticks(bars, tz)],
        model_changes=[scale_time(hour) for hour in first_hours[1:]],
    )


def _has_enough_posts(bar: Bar) -> bool:
    return bar.negative + bar.neutral + bar.positive >= MIN_POSTS_FOR_NET


def _stack_bar(bar: Bar, left: float, right: float, top: int) -> list[Rectangle]:
    counts = {"negative": bar.negative, "neutral": bar.neutral, "positive": bar.positive}
    counts["unscored"] = bar.posts - sum(counts.values())
    width, y = round(max(right - left - 1.5, 0.5), 1), float(VOLUME_HEIGHT)
    rectangles = []
    for style, post_count in counts.items():
        height = VOLUME_HEIGHT * post_count / top
        y -= height
        if post_count:
            rectangles.append(Rectangle(left, round(y, 2), width, round(height, 2), style))
    return rectangles


def _round_up_to_tick(value: int) -> int:
    """Return the smallest round, even number that is at least `value`."""
    candidates = (step * 10**exponent for exponent in count() for step in (2, 3, 4, 5, 6, 8, 10))
    return int(next(n for n in candidates if n >= value and n % 2 == 0))


def _select_time_ticks(bars: Sequence[Bar], tz: str) -> list[tuple[datetime, str]]:
    starts = [bar.start.astimezone(ZoneInfo(tz)) for bar in bars[1:] or bars]
    midnights = [start for start in starts if (start.hour, start.minute) == (0, 0)]
    pattern = "%d %b %H:%M"
    if len(midnights) >= 3:
        starts = midnights
        pattern = "%b %Y" if starts[-1] - starts[0] > timedelta(days=365) else "%d %b"
    step = ceil(len(starts) / MAX_TIME_TICKS)
    return [(start, start.strftime(pattern).lstrip("0")) for start in starts[::step]]
