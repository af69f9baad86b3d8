"""Adds an account's server to the fake Bluesky: login, token refresh and post search."""

from datetime import datetime
from itertools import count

from aiohttp import web

from tests.fakes.base import TOKEN
from tests.fakes.bluesky import BlueskyServer


class BlueskySearchServer(BlueskyServer):
    def __init__(self):
        self.search_errors = []
        self.max_page_size = 100
        self.max_cursor_depth = 10_000  # the cursor ends here, even if there are more results
        self.requests_per_token = 10_000
        self._tokens = {}
        self._token_numbers = count(1)
        super().__init__()
        self.env |= {
            "HUBBUB_BLUESKY_PDS_URL": self.url,
            "HUBBUB_BLUESKY_HANDLE": "monitor.example",
            "HUBBUB_BLUESKY_APP_PASSWORD": TOKEN,
        }

    def get_routes(self):
        return [
            *super().get_routes(),
            web.post("/xrpc/com.atproto.server.createSession", self._create_session),
            web.post("/xrpc/com.atproto.server.refreshSession", self._refresh_session),
            web.get("/xrpc/app.bsky.feed.searchPosts", self._search),
        ]

    def _issue_tokens(self):
        token = f"jwt-{next(self._token_numbers)}"
        self._tokens[f"Bearer access-{token}"] = self.requests_per_token
        return web.json_response({"accessJwt": f"access-{token}", "refreshJwt": f"refresh-{token}"})

    async def _create_session(self, request):
        if await request.json() != {"identifier": "monitor.example", "password": TOKEN}:
            return web.json_response({"error": "AuthenticationRequired"}, status=401)
        return self._issue_tokens()

    async def _refresh_session(self, request):
        if not request.headers["Authorization"].startswith("Bearer refresh-"):
            return web.json_response({"error": "InvalidToken"}, status=400)
        return self._issue_tokens()

    async def _search(self, request):
        token = request.headers.get("Authorization")
        status = self.search_errors.pop(0) if self.search_errors else None
        if token not in self._tokens or status == 403:
            return web.Response(status=403, text="<html>Forbidden</html>", content_type="text/html")
        if status:
            return web.Response(status=status, text="{")
        if not self._tokens[token]:
            return web.json_response({"error": "ExpiredToken"}, status=400)
        self._tokens[token] -= 1
        query = request.query
        since, until = (datetime.fromisoformat(query[name]) for name in ("since", "until"))
        with self.lock:
            matches = [
                (post["sort_time"], uri)
                for uri, post in self.posts.items()
                if since <= post["sort_time"] < until
                and query["q"].strip('"').lower() in post["record"]["text"].lower()
            ]
            uris = [uri for _, uri in sorted(matches, reverse=True)][: self.max_cursor_depth]
            start = int(query.get("cursor", 0))
            end = start + min(int(query["limit"]), self.max_page_size)
            page = {"posts": [self.build_view(uri) for uri in uris[start:end]]}
        return web.json_response(page | ({"cursor": str(end)} if uris[end:] else {}))
