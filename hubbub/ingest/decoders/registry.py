"""Every decoder, in the order in which records are tested against them."""

from typing import Any

from hubbub.ingest.decoders import (
    activitypub,
    bluesky_api,
    gnip,
    jetstream,
    mastodon,
    reddit,
    snscrape,
    telegram,
    x_account_archive,
    x_v1,
    x_v2,
    x_web,
    youtube,
)
from hubbub.ingest.decoders.base import Decoder

DECODERS: tuple[Decoder[Any], ...] = (
    x_v1.DECODER,
    x_web.DECODER,
    x_v2.DECODER,
    x_v2.FLAT_DECODER,
    x_v2.COMPLIANCE_DECODER,
    x_account_archive.DECODER,
    snscrape.DECODER,
    gnip.DECODER,
    jetstream.DECODER,
    bluesky_api.DECODER,
    mastodon.DECODER,
    activitypub.DECODER,
    reddit.DECODER,
    telegram.DECODER,
    youtube.DECODER,
)
