"""The matching and row building that all baselines share."""

import re
from email.utils import parsedate_to_datetime

KEYWORD = "Nimbus"
MENTION = re.compile(rf"\b{KEYWORD}\b", re.IGNORECASE)

TABLE = """
CREATE TABLE mentions (
    keyword text, post_id text, posted_at timestamptz, author text, followers bigint, segment text,
    text text, sentiment text, PRIMARY KEY (post_id, keyword))"""


def build_row(tweet, sentiment):
    followers = tweet["user"]["followers_count"]
    segments = ("regular", "opinion_leader", "professional")
    return {
        "keyword": KEYWORD,
        "post_id": tweet["id_str"],
        "posted_at": parsedate_to_datetime(tweet["created_at"]),
        "author": tweet["user"]["screen_name"],
        "followers": followers,
        "segment": segments[(followers >= 500) + (followers > 5000)],
        "text": tweet["text"],
        "sentiment": sentiment,
    }
