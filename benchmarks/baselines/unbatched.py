"""Hubbub's own stack, without batching: an event, a model call and a commit for each post.

python -m benchmarks.baselines.unbatched BROKER TOPIC DATABASE_URL [ARCHIVE]

With ARCHIVE it publishes; without, it runs a worker.
"""

import asyncio
import json
import sys
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from random import Random

import faust
from kafka import KafkaProducer
from nltk.tokenize import TweetTokenizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sqlalchemy import create_engine
from sqlalchemy.ext.automap import automap_base
from sqlalchemy.orm import Session

from benchmarks.baselines.rows import MENTION, build_row
from devtools.archives import generate_texts


def publish_archive(broker, topic, archive):
    with closing(KafkaProducer(bootstrap_servers=broker)) as producer:
        for line in Path(archive).read_bytes().splitlines():
            if MENTION.search(json.loads(line)["text"]):
                producer.send(topic, line)


async def run_worker(broker, topic, database_url):
    # Only its speed is measured, so the training data is arbitrary.
    words = TfidfVectorizer(tokenizer=TweetTokenizer().tokenize, token_pattern=None)
    model = make_pipeline(words, LogisticRegression()).fit(
        list(islice(generate_texts(Random(0)), 300)),
        list(islice(cycle(["negative", "neutral", "positive"]), 300)),
    )
    engine = create_engine(database_url.replace("postgresql", "postgresql+psycopg2"))
    tables = automap_base()
    tables.prepare(autoload_with=engine)
    app = faust.App(topic, broker=f"kafka://{broker}", web_enabled=False, topic_disable_leader=True)

    @app.agent(app.topic(topic, value_serializer="json"))
    async def classify_tweets(tweets):
        with Session(engine) as session:
            async for tweet in tweets:
                [sentiment] = model.predict([tweet["text"]]).tolist()
                session.add(tables.classes.mentions(**build_row(tweet, sentiment)))
                session.commit()

    await app.start()
    await asyncio.Future()


if __name__ == "__main__":
    broker, topic, database_url, *archive = sys.argv[1:]
    if archive:
        publish_archive(broker, topic, *archive)
    else:
        asyncio.run(run_worker(broker, topic, database_url))
