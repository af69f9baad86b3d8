"""Updates likes, reposts and replies of stored posts. Jetstream carries no counts."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import batched
from typing import Any

import msgspec

from hubbub.ingest.decoders import bluesky_api
from hubbub.ingest.sources.base import SourceContext
from hubbub.ingest.sources.bluesky.appview import AppViewClient, is_valid_post_uri
from hubbub.ingest.sources.refresh import run_refreshes

REFRESH_AGES = (timedelta(minutes=15), timedelta(hours=2), timedelta(days=1))
POST_BATCH_SIZE = 25
REQUEST_INTERVAL_SECONDS = 0.5


class _PostsResponse(msgspec.Struct):
    posts: list[Any] = []


def run_engagement_updates(context: SourceContext, client: AppViewClient) -> None:
    def refresh_posts(texts: Mapping[str, str]) -> None:
        for uris in batched(filter(is_valid_post_uri, texts), POST_BATCH_SIZE, strict=False):
            if not context.sleep(REQUEST_INTERVAL_SECONDS):
                return
            page = client.fetch("app.bsky.feed.getPosts", {"uris": uris}, _PostsResponse)
            events = context.decode_records(page.posts if page else [], bluesky_api.DECODER.convert)
            context.deliver(context.keywords.match_events(events), is_update=True)

    run_refreshes(context, REFRESH_AGES, refresh_posts)
