"""Synthetic posts on known subjects, for the tests of themes."""

from datetime import timedelta
from random import Random

from devtools.support import NOON, build_post

SUBJECTS = {
    "bags": ("lost luggage", ["suitcase missing", "baggage claim", "bag tag"], "negative"),
    "food": ("chicken sandwich", ["fresh coffee", "dinner menu", "cheese snack"], "positive"),
    "wifi": ("wifi connection", ["internet speed", "laptop signal", "network login"], "neutral"),
    "smoke": ("engine fire", ["cabin smoke", "burning smell", "emergency landing"], "negative"),
}
OPINIONS = ["terrible", "awful", "thanks", "great", "worst", "love"]


def generate_subject_posts(subject, count, day=0):
    """Return (post, sentiment) pairs whose ids start with `subject`."""
    phrase, details, sentiment = SUBJECTS[subject]
    random = Random(f"{subject} {day}")
    return [
        (
            build_post(
                f"{subject}-{day}-{index}",
                f"Nimbus, {random.choice(OPINIONS)}: {phrase}, "
                f"{', '.join(random.sample(details, 3))} {index}",
                posted_at=NOON + timedelta(days=day, minutes=index),
            ),
            sentiment,
        )
        for index in range(count)
    ]
