"""A synthetic archive with edits, deletes and a burst, split into parts."""

from datetime import datetime
from itertools import chain, islice
from random import Random

from devtools.archives import generate_tweets, write_lines

DAYS = 10
BURST_FRACTION = 0.1  # this fraction of the posts falls into one hour of the last day


def write_parts(output_directory, posts, parts):
    """Return each file with the lowest id of its posts, and the ids of the deleted posts."""
    random, deleted, paths, deferred_changes = Random(0), set(), {}, []
    tweet_stream = generate_tweets(posts, interval_seconds=DAYS * 86_400 / posts)
    for part in range(parts):
        records = list(islice(tweet_stream, -(-posts // parts)))
        if part == parts - 1:
            _move_into_last_hour(records, int(BURST_FRACTION * posts / 2))
        changes = []
        for tweet in random.sample(records, len(records) // 20):
            if random.random() < 0.5:
                changes.append(_build_edit(tweet, still_matches=random.random() < 0.8))
            else:
                changes.append({"delete": {"status": {"id_str": tweet["id_str"]}}})
                deleted.add(tweet["id_str"])
        # Some changes come before their post, some after it, and some in the next part.
        early, late, next_part_changes = (changes[n::3] for n in range(3))
        last = next_part_changes if part == parts - 1 else []
        lines = chain(early, deferred_changes, records, late, last)
        paths[write_lines(output_directory / f"part-{part}.jsonl", lines)] = records[0]["id_str"]
        deferred_changes = next_part_changes
    return paths, deleted


def _move_into_last_hour(records, count):
    hour = records[-1]["created_at"].split(":")[0]
    for tweet in records[:count]:
        tweet["created_at"] = f"{hour}:{tweet['created_at'].split(':', 1)[1]}"


def _build_edit(tweet, still_matches):
    new_id, user = str(int(tweet["id_str"]) + 10**17), tweet["user"]
    written = datetime.strptime(tweet["created_at"], "%a %b %d %H:%M:%S %z %Y")
    author = {
        "id": "1",
        "username": user["screen_name"],
        "public_metrics": {"followers_count": user["followers_count"]},
    }
    edited = {
        "id": new_id,
        "edit_history_tweet_ids": [tweet["id_str"], new_id],
        "text": f"On second thoughts, {'Nimbus' if still_matches else 'it'} was awful {new_id}",
        "created_at": written.isoformat(),
        "author_id": "1",
        "lang": "en",
    }
    return {"data": edited, "includes": {"users": [author]}}
