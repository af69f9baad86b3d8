"""How long `hubbub watch` takes to poll 500 feeds, beside some that hang or never end.

python -m benchmarks.live_feeds [--feeds 500]
"""

import argparse
import asyncio
import time
from random import Random

import psutil
from aiohttp import web

from benchmarks.tables import print_table
from devtools.command import Hubbub
from devtools.postgres import create_accessible_directory, create_database, run_temporary_postgres
from devtools.support import execute_sql, wait_until
from hubbub.services.context import open_context
from hubbub.services.feeds import add_feeds
from hubbub.settings import Settings
from tests.fakes.rss import RssServer, respond_endlessly, respond_never

ENTRY_COUNT = 30
LATENCY_SECONDS = 0.3
BROKEN_FEED_COUNT = 20
WORDS = ("the", "studio", "said", "that", "a", "new", "season", "of", "weather", "opens", "today")


def build_feed(number):
    """Each entry has about 2 KB of HTML, and one entry mentions the keyword."""
    random = Random(number)
    items = []
    for index in range(ENTRY_COUNT):
        sentences = [" ".join(random.choices(WORDS, k=16)) + "." for _ in range(24)]
        if index == 0:
            sentences[9] = f"Critic {number} loved Nimbus."
        html = "".join(f"&lt;p&gt;{sentence}&lt;/p&gt;" for sentence in sentences)
        fields = (
            f"<guid>{index}</guid><title>Story {index}</title><description>{html}</description>"
        )
        items.append(f"<item>{fields}</item>")
    body = f'<rss version="2.0"><channel><language>en</language>{"".join(items)}</channel></rss>'

    async def respond(request):
        await asyncio.sleep(LATENCY_SECONDS)
        return web.Response(text=body, content_type="text/xml")

    return respond


def measure_round(hubbub, context, server, feed_count):
    broken = [respond_never, respond_endlessly(b" " * 1000, 0.1)] * (BROKEN_FEED_COUNT // 2)
    responders = [*broken, *map(build_feed, range(feed_count))]
    urls = [server.add_feed(str(n), respond=respond) for n, respond in enumerate(responders)]
    add_feeds(context, urls, allow_private=True)
    process = psutil.Process(hubbub.start("watch", "Nimbus", "--source", "rss").pid)
    wait_until(lambda: server.requests)
    started_at, initial_cpu_seconds = time.monotonic(), sum(process.cpu_times()[:2])
    count_mentions = "SELECT count(*) FROM mentions"
    wait_until(lambda: execute_sql(context.database, count_mentions) == [(feed_count,)], 900)
    return (
        f"{feed_count:,}",
        f"{feed_count * ENTRY_COUNT:,}",
        f"{time.monotonic() - started_at:.0f} s",
        f"{sum(process.cpu_times()[:2]) - initial_cpu_seconds:.0f} s",
        f"{process.memory_info().rss / 1e6:.0f} MB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--feeds", type=int, default=500)
    feed_count = parser.parse_args().feeds
    with (
        run_temporary_postgres() as postgres,
        create_accessible_directory() as home,
        RssServer() as server,
    ):
        url = create_database(postgres)
        hubbub = Hubbub({"HUBBUB_HOME": str(home), "HUBBUB_DATABASE_URL": url}, home)
        try:
            with open_context(Settings(home=home, database_url=url)) as context:
                row = measure_round(hubbub, context, server, feed_count)
        finally:
            hubbub.kill_all()
    print_table(("Feeds", "Entries", "Round", "CPU time", "Memory"), [row])


if __name__ == "__main__":
    main()
