"""The thresholds of alert detection."""

from dataclasses import dataclass
from datetime import timedelta
from math import ceil, log

from hubbub.storage.alerts import AlarmFloor
from hubbub.storage.rollups import BUCKET


@dataclass(frozen=True)
class AlertConfig:
    window: timedelta = timedelta(hours=2)  # evidence accumulates for at most this long
    merge_gap: timedelta = timedelta(hours=2)  # alarms closer than this are one alert

    # The alternative hypothesis of each likelihood-ratio test.
    volume_ratio: float = 2.5
    negative_odds_ratio: float = 4
    # The log-likelihood ratio required: the first value in quiet hours, where a real rise cannot
    # supply much more, and up to the second in busy hours, where most false alarms would occur.
    volume_evidence: tuple[float, float] = (10, 16)
    negative_evidence: tuple[float, float] = (6.5, 8)

    # A sustained rise: the original posts of 24 hours, against those of a typical day.
    sustained_ratio: float = 1.65
    min_sustained_posts: int = 60
    sustained_merge_gap: timedelta = timedelta(hours=12)  # bridges a quiet night

    min_repost_spike_per_hour: int = 1000
    min_followers: int = 200_000
    min_followers_without_history: int = 1_000_000

    @property
    def window_buckets(self) -> int:
        return self.window // BUCKET

    @property
    def merge_horizon(self) -> timedelta:
        """The distance within which a new alarm can extend a stored alert."""
        return max(self.window + self.merge_gap, timedelta(days=1) + self.sustained_merge_gap)

    @property
    def alarm_floor(self) -> AlarmFloor:
        """The counts below which no test can raise an alarm, whatever the baseline."""
        min_spike_posts = ceil(self.volume_evidence[0] / log(self.volume_ratio))
        return AlarmFloor(
            window=max(self.window, timedelta(hours=1)),
            posts=min(min_spike_posts, self.min_repost_spike_per_hour),
            negative=ceil(self.negative_evidence[0] / log(self.negative_odds_ratio)),
            reach=min(self.min_followers, self.min_followers_without_history),
            daily_posts=self.min_sustained_posts,
        )


DEFAULT_CONFIG = AlertConfig()
