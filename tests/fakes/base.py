"""What the fake servers share: an event loop thread, open streams and injected failures."""

import asyncio
import copy
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

TOKEN = "s3cret-T0KEN-never-logged"
KEEP_ALIVE_SECONDS = 0.1
CUT, STALL, CLOSE = object(), object(), object()


@dataclass(eq=False)
class Stream:
    outbox: asyncio.Queue = field(default_factory=asyncio.Queue)
    topics: set = field(default_factory=set)


class FakeServer:
    """For the conformance tests, a subclass provides:

    `source`, `env`, `get_routes`, `create_post(text, followers, overrides)`, `edit_post`,
    `send_malformed_record`, and `field_paths`, the keys that `overrides` may have.
    """

    has_followers = True
    fatal_statuses = (401, 402, 403)
    is_polled = False  # then an injected failure applies to the next request, not to a stream
    interval_scale = 1  # the `Timing.interval_scale` of the client, for rate limit windows

    def __init__(self):
        self.requests = []
        self.streams = set()
        self.connection_count = 0
        self.errors = deque()  # (status, body, headers) for the next attempts to listen
        self.lock = threading.RLock()
        self._failures = deque()
        self._request_times = {}
        self.rate_limited_count = 0
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start(listener))

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self, listener):
        @web.middleware
        async def record_request(request, handler):
            self.requests.append(request)
            return await handler(request)

        app = web.Application(middlewares=[record_request])
        app.add_routes(self.get_routes())
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def get_queries(self, path_suffix):
        return [r.query for r in list(self.requests) if r.path.endswith(path_suffix)]

    def queue_error(self, status, count=1, body=None, headers=None):
        # Some servers and proxies echo the request's credentials.
        echo = f"Not with Bearer {TOKEN}" if TOKEN in self.env.values() else "No"
        self.errors.extend(
            [(status, body or {"title": "Refused", "detail": echo}, headers)] * count
        )

    def pop_error(self):
        if not self.errors:
            return None
        status, body, headers = self.errors.popleft()
        return web.json_response(body, status=status, headers=headers)

    def is_rate_limited(self, bucket, limit, window_seconds):
        """Count a request in a sliding window, which is at least as strict as a fixed one."""
        times, now = self._request_times.setdefault(bucket, deque(maxlen=limit)), time.monotonic()
        if len(times) == limit and now - times[0] < window_seconds * self.interval_scale:
            self.rate_limited_count += 1
            return True
        times.append(now)
        return False

    def broadcast(self, message, topic=None):
        for stream in list(self.streams):
            if topic is None or topic in stream.topics:
                self._loop.call_soon_threadsafe(stream.outbox.put_nowait, message)

    def inject_failure(self, failure):
        """CUT closes in the middle of a record, CLOSE between records, and STALL goes silent."""
        (self._failures.append if self.is_polled else self.broadcast)(failure)

    async def apply_failures(self, request):
        """For a polled route. Returns an error response, or None if the request may proceed."""
        failure = self._failures.popleft() if self._failures else None
        if failure is STALL:
            await asyncio.Future()
        if failure is CUT:
            request.transport.write(b'HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n[{"id": "9')
        if failure is CLOSE:
            request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n")
        if failure:
            request.transport.close()
            return web.Response()
        return self.pop_error()

    async def run_stream(self, stream, send, send_keep_alive, cut):
        self.connection_count += 1
        self.streams.add(stream)
        try:
            while True:
                try:
                    async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                        message = await stream.outbox.get()
                except TimeoutError:
                    await send_keep_alive()
                    continue
                if message is STALL:
                    await asyncio.Future()
                if message is CUT:
                    return await cut()
                if message is CLOSE:
                    return None
                await send(message)
        finally:
            self.streams.discard(stream)

    async def serve_websocket(self, request, stream, on_open=None, on_message=None):
        websocket = web.WebSocketResponse(timeout=0.05)
        await websocket.prepare(request)

        async def cut():
            request.transport.write(b'\x81\x64{"half of a frame of 100 bytes')
            request.transport.close()

        async def read_messages():
            async for message in websocket:
                if message.type is WSMsgType.TEXT and on_message:
                    on_message(message.json())

        reader = asyncio.create_task(read_messages())
        with self.lock:
            if on_open:
                on_open()
            self.streams.add(stream)
        try:
            with suppress(ConnectionError):
                await self.run_stream(stream, websocket.send_str, websocket.ping, cut)
        finally:
            reader.cancel()
        return websocket


def apply_overrides(document, overrides):
    """Return `document` with the values of `overrides` at their dotted paths."""
    document = copy.deepcopy(document) if overrides else document
    # Children first, so that a parent's value can replace them.
    for path in sorted(overrides or (), reverse=True):
        *parents, name = path.split(".")
        target = document
        for parent in parents:
            target = target[parent]
        target[name] = overrides[path]
    return document
