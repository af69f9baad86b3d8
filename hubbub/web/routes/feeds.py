"""Routes that list, add and remove RSS and Atom feeds."""

from fastapi import APIRouter
from pydantic import BaseModel

from hubbub.services import feeds
from hubbub.services.feeds import FeedSummary
from hubbub.web.dependencies import ContextDependency, Text

router = APIRouter(tags=["feeds"])


class FeedReference(BaseModel):
    url: Text


@router.get("/feeds")
def list_feeds(context: ContextDependency) -> list[FeedSummary]:
    """Every feed and the result of its last poll, failing ones first."""
    return feeds.list_feeds(context)


@router.post("/feeds")
def add_feed(context: ContextDependency, feed: FeedReference) -> FeedReference:
    """Save a feed. It is never fetched from a private or loopback address."""
    [url] = feeds.add_feeds(context, [feed.url])
    return FeedReference(url=url)


@router.post("/feeds/remove", status_code=204)
def remove_feed(context: ContextDependency, feed: FeedReference) -> None:
    """Stop polling a saved feed. Its stored mentions are kept."""
    feeds.remove_feed(context, feed.url)
