"""Algolia's Hacker News search with its silent cap, and the official item API."""

import html
import re
import time
from itertools import count

from aiohttp import web

from tests.fakes.base import FakeServer, apply_overrides

MAX_HITS = 1000


class HackerNewsServer(FakeServer):
    source = "hackernews"
    has_followers = False
    fatal_statuses = (401, 402)
    is_polled = True
    field_paths = (
        *("objectID", "created_at_i", "author", "title", "comment_text", "points", "num_comments"),
    )

    def __init__(self):
        self.items = {}
        self.max_hits = MAX_HITS
        self.history_errors = []
        self.banned_word = None
        self._ids = count(40_000_000)
        super().__init__()
        self.env = {"HUBBUB_HACKERNEWS_URL": self.url, "HUBBUB_HACKERNEWS_POLL_SECONDS": "15"}

    def get_routes(self):
        return [
            web.get("/api/v1/search_by_date", self._search),
            web.get("/v0/item/{id}.json", self._get_item),
        ]

    def create_post(self, text, followers=None, overrides=None, age_seconds=0, **fields):
        """A comment, unless `fields` has a `title`. `fields` are those of the item API."""
        with self.lock:
            item_id = str(next(self._ids))
            item = {"by": f"fan{item_id}", "time": int(time.time() - age_seconds)}
            self.items[item_id] = (
                item | {"text": _render_html(text), "overrides": overrides} | fields
            )
        return item_id

    def edit_post(self, item_id, text):
        self.items[item_id]["text"] = _render_html(text)

    def send_malformed_record(self):
        self.create_post("Nimbus", overrides={"created_at_i": None})

    async def _search(self, request):
        query = request.query
        bounds = dict(re.findall(r"created_at_i([<>]=)(\d+)", query["numericFilters"]))
        if "<=" not in bounds and (error := await self.apply_failures(request)) is not None:
            return error
        if "<=" in bounds and self.history_errors:
            return web.Response(status=self.history_errors.pop(0))
        if query["query"] == self.banned_word:
            return web.json_response({"code": 400, "message": "Invalid query"}, status=400)
        with self.lock:
            matches = [
                (item["time"], item_id)
                for item_id, item in self.items.items()
                if int(bounds[">="]) <= item["time"] <= int(bounds.get("<=", 2**40))
                and not (item.get("deleted") or item.get("dead"))
                and _matches_query(item, query)
            ]
            page_size = min(int(query.get("hitsPerPage", 20)), MAX_HITS)
            start = int(query.get("page", 0)) * page_size
            page = sorted(matches, reverse=True)[: self.max_hits][start : start + page_size]
            hits = [self._build_hit(item_id) for _, item_id in page]
        return web.json_response({"hits": hits, "nbHits": len(matches) if hits else 0})

    def _build_hit(self, item_id):
        """Fields that do not apply are absent."""
        item = self.items[item_id]
        hit = {"objectID": item_id, "created_at_i": item["time"], "author": item["by"]}
        if "title" in item:
            hit |= {"title": item["title"], "story_text": item["text"] or None}
            hit |= {"points": item.get("score"), "num_comments": item.get("descendants")}
            hit["url"] = "https://elsewhere.example/article"
        else:
            hit |= {"comment_text": item["text"], "story_title": "Nimbus is in this story's title"}
        return apply_overrides(hit, item["overrides"])

    async def _get_item(self, request):
        item = self.items.get(request.match_info["id"])
        if item and item.get("deleted"):
            item = {"deleted": True, "time": item["time"]}
        return web.json_response(item and {k: v for k, v in item.items() if k != "overrides"})


def _matches_query(item, query):
    """Whatever the parameters say, the author's name and prefixes of the last word match too."""
    if (author := re.search(r"author_(\w+)", query["tags"])) and author[1] != item["by"]:
        return False
    words = re.findall(r"\w+", f"{item.get('title', '')} {item['text']} {item['by']}".lower())
    *whole_words, prefix = re.findall(r"\w+", query["query"].lower()) or [""]
    return set(whole_words) <= set(words) and any(word.startswith(prefix) for word in words)


def _render_html(text):
    return html.escape(text).replace("\n\n", "<p>")
