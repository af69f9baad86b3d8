"""Jetstream's /subscribe, and the AppView's profile and post lookups."""

import asyncio
import json
import re
import time
from datetime import UTC, datetime
from itertools import count

from aiohttp import web

from tests.fakes.base import FakeServer, Stream, apply_overrides

POST_COLLECTION = "app.bsky.feed.post"


class BlueskyServer(FakeServer):
    source = "bluesky"
    field_paths = (
        *("did", "time_us", "commit", "commit.rkey", "commit.rev", "commit.operation"),
        *("commit.record", "commit.record.text", "commit.record.createdAt", "commit.record.langs"),
    )

    def __init__(self):
        self.events = []
        self.followers = {}
        self.posts = {}
        self.profile_status = 200
        self.profile_delay_seconds = 0
        self.segment_seconds = 0  # how far before the cursor a resume starts
        self._numbers = count(1)
        super().__init__()
        self.env = {
            "HUBBUB_BLUESKY_URL": self.url.replace("http", "ws"),
            "HUBBUB_BLUESKY_API_URL": self.url,
        }

    def get_routes(self):
        return [
            web.get("/subscribe", self._subscribe),
            web.get("/xrpc/app.bsky.actor.getProfiles", self._get_profiles),
            web.get("/xrpc/app.bsky.feed.getPosts", self._get_posts),
        ]

    def create_post(self, text, followers=10, overrides=None, did=None, age_seconds=0):
        number = next(self._numbers)
        did = did or f"did:plc:fan{number}"
        if followers is not None:
            self.followers[did] = followers
        uri = f"at://{did}/{POST_COLLECTION}/r{number}"
        self._emit_commit(uri, "create", text, age_seconds, overrides)
        return uri

    def edit_post(self, uri, text):
        self._emit_commit(uri, "update", text)

    def delete_post(self, uri):
        self._emit_commit(uri, "delete")

    def set_account_status(self, did, status=None):
        account = {"did": did, "active": not status, "seq": 1}
        self._emit_event(did, "account", account | ({"status": status} if status else {}))

    def send_malformed_record(self):
        self.broadcast('{"did": "did:plc:odd", "time_us": ')

    def build_view(self, uri):
        """The counts are optional, and there is no follower count."""
        post, did = self.posts[uri], uri.split("/")[2]
        view = {"uri": uri, "author": {"did": did, "handle": f"{did[8:]}.example"}}
        view |= {"record": post["record"], "indexedAt": datetime.now(UTC).isoformat()}
        return apply_overrides(view | post.get("counts", {}), post.get("overrides"))

    def _emit_commit(self, uri, operation, text=None, age_seconds=0, overrides=None):
        did, collection, rkey = uri.removeprefix("at://").split("/")
        commit = {"rev": "", "operation": operation, "collection": collection, "rkey": rkey}
        if text:
            created_at = datetime.fromtimestamp(time.time() - age_seconds, UTC).isoformat()
            record = {"text": text, "createdAt": created_at, "langs": ["en"]}
            commit["record"] = {"$type": POST_COLLECTION} | record
            sort_time = datetime.fromisoformat(created_at)
            with self.lock:
                self.posts[uri] = {"record": record, "sort_time": sort_time}
        else:
            with self.lock:
                del self.posts[uri]
        self._emit_event(did, "commit", commit, age_seconds, overrides)

    def _emit_event(self, did, kind, content, age_seconds=0, overrides=None):
        with self.lock:
            time_us = int((time.time() - age_seconds) * 1e6)
            event = {"did": did, "time_us": time_us, "kind": kind, kind: content}
            line = json.dumps(apply_overrides(event, overrides))
            self.events.append((time_us, line))
            self.broadcast(line)

    async def _subscribe(self, request):
        if (error := self.pop_error()) is not None:
            return error
        assert request.query.getall("wantedCollections") == [POST_COLLECTION]
        stream, cursor = Stream(), int(request.query.get("cursor", 2**63))

        def replay_events():
            for time_us, line in self.events:
                if time_us >= cursor - self.segment_seconds * 1e6:
                    stream.outbox.put_nowait(line)
            # The real stream is never idle.
            identity = {"did": "did:plc:other", "time_us": int(time.time() * 1e6)}
            stream.outbox.put_nowait(json.dumps(identity | {"kind": "identity", "identity": {}}))

        return await self.serve_websocket(request, stream, on_open=replay_events)

    async def _get_posts(self, request):
        uris = request.query.getall("uris")
        if len(uris) > 25:
            return web.json_response({"error": "InvalidRequest"}, status=400)
        return web.json_response({"posts": [self.build_view(u) for u in uris if u in self.posts]})

    async def _get_profiles(self, request):
        await asyncio.sleep(self.profile_delay_seconds)
        dids = request.query.getall("actors")
        if len(dids) > 25 or not all(re.fullmatch(r"did:\w+:[\w.:%-]+", did) for did in dids):
            return web.json_response({"error": "InvalidRequest"}, status=400)
        if self.profile_status != 200:
            return web.json_response({"error": "UpstreamFailure"}, status=self.profile_status)
        profiles = [
            {"did": did, "handle": f"{did[8:]}.example", "followersCount": self.followers[did]}
            for did in reversed(dids)
            if did in self.followers
        ]
        return web.json_response({"profiles": profiles})
