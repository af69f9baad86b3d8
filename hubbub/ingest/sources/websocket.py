"""A WebSocket that a plain thread reads in chunks. aiohttp parses the frames in C."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
from aiohttp import WSMsgType

from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.http import REQUEST_TIMEOUT_SECONDS, USER_AGENT, build_network_error
from hubbub.ingest.sources.timing import Timing

# Jetstream and Mastodon both ping every 30 seconds.
STALL_TIMEOUT_SECONDS = 45
MAX_CHUNK_MESSAGES = 10_000
MAX_CHUNK_BYTES = MAX_MESSAGE_BYTES = 16 << 20

# Maps the status and headers of a rejected handshake to the exception to raise.
type ErrorFactory = Callable[[int, Mapping[str, Any]], Exception]


class WebSocket:
    def __init__(
        self, runner: asyncio.Runner, socket: aiohttp.ClientWebSocketResponse[Any], timing: Timing
    ) -> None:
        self._runner = runner
        self._socket = socket
        self._tick_seconds = timing.tick_seconds
        self._stall_timeout = STALL_TIMEOUT_SECONDS * timing.timeout_scale
        self._is_closed = False
        self._received_at = time.monotonic()

    def send_json(self, message: object) -> None:
        with _translate_errors():
            self._runner.run(self._socket.send_json(message))

    def receive_chunk(self) -> list[bytes]:
        """Return the messages of one tick. A disconnect raises only after they were returned."""
        if self._is_closed:
            raise RetryableSourceError("The connection was closed")
        with _translate_errors():
            messages = self._runner.run(self._collect_messages())
        if messages:
            self._received_at = time.monotonic()
        elif time.monotonic() - self._received_at > self._stall_timeout:
            raise RetryableSourceError(f"The server sent nothing for {self._stall_timeout:g} s")
        return messages

    async def _collect_messages(self) -> list[bytes]:
        messages: list[bytes] = []
        byte_count = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(self._tick_seconds):
                while len(messages) < MAX_CHUNK_MESSAGES and byte_count < MAX_CHUNK_BYTES:
                    kind, data, _ = await self._socket.receive()
                    if kind is WSMsgType.TEXT or kind is WSMsgType.BINARY:
                        messages.append(data)
                        byte_count += len(data)
                    elif kind is WSMsgType.PING:
                        self._received_at = time.monotonic()
                        with suppress(ConnectionError):  # the next receive reports it
                            await self._socket.pong(data)
                    elif kind is not WSMsgType.PONG:
                        self._is_closed = True
                        break
        return messages


@contextmanager
def open_websocket(
    url: str, timing: Timing, build_error: ErrorFactory, token: str | None = None
) -> Iterator[WebSocket]:
    headers = {"User-Agent": USER_AGENT} | ({"Authorization": f"Bearer {token}"} if token else {})
    timeout = aiohttp.ClientTimeout(REQUEST_TIMEOUT_SECONDS * timing.timeout_scale)

    async def create_session() -> aiohttp.ClientSession:
        return aiohttp.ClientSession(trust_env=True, timeout=timeout)

    async def connect() -> aiohttp.ClientWebSocketResponse[Any]:
        try:
            return await session.ws_connect(
                url,
                headers=headers,
                autoping=False,
                decode_text=False,
                max_msg_size=MAX_MESSAGE_BYTES,
            )
        except aiohttp.WSServerHandshakeError as error:
            raise build_error(error.status, error.headers or {}) from None

    with asyncio.Runner() as runner:
        session = runner.run(create_session())
        try:
            with _translate_errors():
                socket = runner.run(connect())
            yield WebSocket(runner, socket, timing)
        finally:
            runner.run(session.close())


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        raise build_network_error(error) from None
