"""Quix Streams, VADER and Quix's Postgres sink, set up for throughput.

python -m benchmarks.baselines.quix BROKER TOPIC DATABASE_URL [ARCHIVE]

With ARCHIVE it publishes; without, it runs a worker.
"""

import sys
from pathlib import Path

import orjson
from psycopg2.extensions import parse_dsn
from quixstreams import Application
from quixstreams.sinks.community.postgresql import PostgreSQLSink
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from benchmarks.baselines.rows import MENTION, build_row


def main(broker, topic_name, database_url, archive=None):
    app = Application(
        broker,
        consumer_group=topic_name,
        auto_offset_reset="earliest",
        commit_interval=1,
        producer_extra_config={"linger.ms": 100, "batch.size": 1_000_000},
        loglevel="ERROR",
    )
    topic = app.topic(topic_name)
    if archive:
        with app.get_producer() as producer, Path(archive).open("rb") as lines:
            for line in lines:
                tweet = orjson.loads(line)
                if MENTION.search(tweet["text"]):
                    producer.produce(topic.name, line, key=tweet["id_str"])
        return

    vader = SentimentIntensityAnalyzer()

    def score_tweet(tweet):
        score = vader.polarity_scores(tweet["text"])["compound"]
        return build_row(
            tweet, ("negative", "neutral", "positive")[(score > -0.05) + (score >= 0.05)]
        )

    sink = PostgreSQLSink(
        **{"password": ""} | parse_dsn(database_url),
        table_name="mentions",
        schema_auto_update=False,
        on_conflict_do_nothing=True,
        include_metadata=False,
    )
    app.dataframe(topic).apply(score_tweet).sink(sink)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
