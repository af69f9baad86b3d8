"""A Mastodon server's timelines, statuses and stream, with both of its rate limits."""

import html
import json
import re
from datetime import UTC, datetime
from itertools import count

from aiohttp import web

from tests.fakes.base import TOKEN, FakeServer, Stream, apply_overrides

PAGING_PARAMETERS = {"min_id", "max_id", "since_id", "page"}


class MastodonServer(FakeServer):
    """Configures the client without a token, so that it polls."""

    source = "mastodon"
    is_polled = True
    field_paths = (
        *("uri", "url", "created_at", "edited_at", "language", "spoiler_text", "content"),
        *("reblog", "favourites_count", "account", "account.acct", "account.followers_count"),
    )

    def __init__(self):
        self.statuses = {}
        self.timelines_access = {}
        self.muted_uris = set()
        self.refused_topics = set()
        self.is_before_4_3 = False
        self.max_page_size = 40
        self._overrides = {}
        self._numbers = count(950, 10)  # ids soon gain a digit, which breaks string order
        super().__init__()
        self.env = {"HUBBUB_MASTODON_URL": self.url}
        if not self.is_polled:
            self.env["HUBBUB_MASTODON_TOKEN"] = TOKEN

    def get_routes(self):
        def limit_rate(handler):
            async def handle(request):
                is_paging = PAGING_PARAMETERS & set(request.query)
                if self.is_rate_limited("api", 300, 300) or (
                    is_paging and self.is_rate_limited("paging", 300, 900)
                ):
                    return web.json_response({"error": "Too many requests"}, status=429)
                return await handler(request)

            return handle

        return [
            web.get("/api/v2/instance", limit_rate(self._get_instance)),
            web.get("/api/v1/timelines/public", limit_rate(self._get_timeline)),
            web.get("/api/v1/timelines/tag/{tag}", limit_rate(self._get_timeline)),
            web.get("/api/v1/statuses", limit_rate(self._list_statuses)),
            web.get("/api/v1/statuses/{id}", limit_rate(self._get_status)),
            web.get("/api/v1/{kind:mutes|blocks|domain_blocks}", limit_rate(self._list_filters)),
            web.get("/api/v1/streaming", self._stream),
        ]

    def create_post(self, text, followers=10, overrides=None, is_local=False, is_fetched=False):
        """The id of a post that the server fetched, because of a boost, derives from its age."""
        with self.lock:
            number = max(self.statuses) - 1 if is_fetched else next(self._numbers)
            uri = f"https://elsewhere.example/users/fan{number}/statuses/{number + 7000}"
            acct = f"fan{number}" if is_local else f"fan{number}@elsewhere.example"
            self._overrides[number] = overrides
            status = self.statuses[number] = _render_content(text) | {
                "id": str(number),
                "uri": uri,
                "url": uri,
                "created_at": _format_now(),
                "edited_at": None,
                "language": "en",
                "spoiler_text": "",
                "reblog": None,
                **dict.fromkeys(("favourites_count", "reblogs_count", "replies_count"), 0),
                "account": {"acct": acct, "followers_count": followers},
            }
            self._publish("update", status, json.dumps(self._serialize(status)))
        return uri

    def edit_post(self, uri, text):
        status = self.find_status(uri)
        status |= _render_content(text) | {"edited_at": _format_now()}
        self._publish("status.update", status, json.dumps(status))

    def delete_post(self, uri):
        with self.lock:
            status = self.statuses.pop(int(self.find_status(uri)["id"]))
        self._publish("delete", status, status["id"])

    def send_malformed_record(self):
        self.create_post("#Nimbus", overrides={"account": "not an account"})

    def find_status(self, uri):
        return next(status for status in self.statuses.values() if status["uri"] == uri)

    def _serialize(self, status):
        return apply_overrides(status, self._overrides[int(status["id"])])

    def _is_listed(self, status, tag):
        """A disabled feed responds as usual, but omits its posts."""
        access = self.timelines_access.get("hashtag_feeds" if tag else "live_feeds", {})
        level = access.get("remote" if "@" in status["account"]["acct"] else "local", "public")
        return (
            (level == "public" or (level == "authenticated" and not self.is_polled))
            and (tag is None or {"name": tag.lower()} in status["tags"])
            and status["uri"] not in self.muted_uris
        )

    def _publish(self, event, status, payload):
        for tag in [None, *(tag["name"] for tag in status["tags"])]:
            if event == "delete" or self._is_listed(status, tag):
                topic = ("hashtag", tag) if tag else ("public",)
                message = {"stream": topic, "event": event, "payload": payload}
                self.broadcast(json.dumps(message), topic)

    async def _get_instance(self, request):
        configuration = {
            "urls": {"streaming": self.url.replace("http", "ws")},
            "timelines_access": self.timelines_access,
        }
        return web.json_response({"configuration": configuration})

    async def _get_timeline(self, request):
        if self.is_polled and (error := await self.apply_failures(request)) is not None:
            return error
        tag = request.match_info.get("tag")
        limit = min(int(request.query.get("limit", 20)), self.max_page_size)
        min_id = int(request.query.get("min_id", 0))
        with self.lock:
            statuses = [
                status
                for number, status in sorted(self.statuses.items())
                if number > min_id and self._is_listed(status, tag)
            ]
        page = statuses[:limit] if "min_id" in request.query else statuses[-limit:]
        return web.json_response([self._serialize(status) for status in reversed(page)])

    async def _list_statuses(self, request):
        numbers = [int(number) for number in request.query.getall("id[]")]
        if self.is_before_4_3 or len(numbers) > 20:
            return web.json_response({"error": "No"}, status=404 if self.is_before_4_3 else 422)
        statuses = filter(None, map(self.statuses.get, numbers))
        visible = [self._serialize(s) for s in statuses if s["uri"] not in self.muted_uris]
        return web.json_response(visible)

    async def _get_status(self, request):
        if status := self.statuses.get(int(request.match_info["id"])):
            return web.json_response(self._serialize(status))
        return web.json_response({"error": "Record not found"}, status=404)

    async def _list_filters(self, request):
        has_entries = request.match_info["kind"] == "mutes" and self.muted_uris
        return web.json_response([{"id": "1", "acct": "muted"}] if has_entries else [])

    async def _stream(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"error": "Invalid access token"}, status=401)
        if (error := self.pop_error()) is not None:
            return error
        stream = Stream()

        def handle_message(message):
            topic = tuple(message[key] for key in ("stream", "tag") if key in message)
            if topic in self.refused_topics:
                stream.outbox.put_nowait(json.dumps({"error": "Not authorized", "status": 401}))
            elif message["type"] == "subscribe":
                stream.topics.add(topic)
            else:
                stream.topics.discard(topic)

        return await self.serve_websocket(request, stream, on_message=handle_message)


class StreamingMastodonServer(MastodonServer):
    is_polled = False


def _render_content(text):
    link = r'<a href="https://elsewhere.example/tags/\1" rel="tag">#<span>\1</span></a>'
    content = re.sub(r"#(\w+)", link, html.escape(text, quote=False))
    return {
        "content": "<p>" + content.replace("\n\n", "</p><p>").replace("\n", "<br />") + "</p>",
        "tags": [{"name": tag.lower()} for tag in re.findall(r"#(\w+)", text)],
    }


def _format_now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
