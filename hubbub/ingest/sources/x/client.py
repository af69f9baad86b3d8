"""X's API through tweepy, with what tweepy lacks: another host, timeouts and typed errors."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import msgspec
import requests
import tweepy
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from hubbub.errors import ConfigurationError, HubbubError
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.http import USER_AGENT, build_http_error, translate_network_errors
from hubbub.ingest.sources.timing import Timing
from hubbub.ingest.sources.x.responses import Problem
from hubbub.ingest.sources.x.settings import XSettings

# The stream sends a blank line every 20 seconds.
STALL_TIMEOUT_SECONDS = 25
# tweepy logs its token, so it gets this one. The adapter substitutes the real one.
PLACEHOLDER_TOKEN = "hidden"
CONSOLE_HOST = "console.x.com"

type ResponseHook = Callable[[requests.Response], None]


class BadRequestError(HubbubError):
    """HTTP 400: X rejects the request's parameters."""


class XClient:
    def __init__(self, settings: XSettings, timing: Timing) -> None:
        if settings.bearer_token is None:
            raise ConfigurationError(
                f"X needs a token. Set HUBBUB_X_BEARER_TOKEN to one from {CONSOLE_HOST}."
            )
        self.url, self.token = settings.url, settings.bearer_token
        self.timeout_seconds = STALL_TIMEOUT_SECONDS * timing.timeout_scale
        self._tweepy = tweepy.Client(PLACEHOLDER_TOKEN)
        self.mount_adapter(self._tweepy.session)

    def mount_adapter(
        self, session: requests.Session, on_response: ResponseHook | None = None
    ) -> None:
        """Redirect every request of a tweepy `session` to HUBBUB_X_URL."""
        for scheme in ("https://", "http://"):
            session.mount(scheme, _Adapter(self, on_response))

    def send_request(self, method: str, route: str, body: Any = None, **parameters: Any) -> bytes:
        # tweepy's endpoint methods drop the paging of rules, and fail on partial errors.
        with translate_network_errors():
            return bytes(self._tweepy.request(method, route, parameters, body).content)


class _Adapter(HTTPAdapter):
    def __init__(self, client: XClient, on_response: ResponseHook | None) -> None:
        super().__init__()
        self._client, self._on_response = client, on_response

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        client, original = self._client, urlsplit(request.url or "")
        request.url = f"{client.url}{original.path}?{original.query}".removesuffix("?")
        request.headers["Authorization"] = f"Bearer {client.token}"
        request.headers["User-Agent"] = f"{USER_AGENT} Tweepy/{tweepy.__version__}"
        options |= {"timeout": client.timeout_seconds, "proxies": get_environ_proxies(request.url)}
        with translate_network_errors():
            response = super().send(request, **options)
            if response.status_code >= 300:
                # Raised here because tweepy's stream would retry forever and hide the body.
                with response:
                    raise _build_error(response, client.token)
        if options.get("stream"):
            # requests would buffer a line until it had filled a whole chunk.
            read_chunk = partial(response.raw.read1, 1 << 16, decode_content=True)
            response.iter_content = lambda *_, **__: iter(read_chunk, b"")  # type: ignore[method-assign]
        if self._on_response:
            self._on_response(response)
        return response


def _build_error(response: requests.Response, token: str) -> HubbubError:
    status, problem = response.status_code, Problem()
    with suppress(ValueError, RecursionError):
        body = response.content.replace(token.encode(), b"[token]")
        problem = msgspec.json.decode(body, type=Problem)
    cause = f"HTTP {status}: {problem}" if str(problem) else f"HTTP {status}"
    if message := _describe_billing_block(status, problem, cause):
        return RetryableSourceError(message, "billing")
    if status == 400:
        return BadRequestError(f"X refused a request ({cause}).")
    if status == 401:
        return ConfigurationError(
            f"X refused the token ({cause}). "
            f"Set HUBBUB_X_BEARER_TOKEN to an app's bearer token from {CONSOLE_HOST}."
        )
    if status == 403:
        return ConfigurationError(
            f"The X app has no access ({cause}). Attach it to a project at {CONSOLE_HOST}."
        )
    # The rate limit's headers are also present when the cause is a second connection.
    is_rate_limited = response.headers.get("x-rate-limit-remaining", "0") == "0"
    return build_http_error(status, response.headers if is_rate_limited else {}, str(problem))


def _describe_billing_block(status: int, problem: Problem, cause: str) -> str | None:
    """These blocks end with a top-up or the next billing cycle, and failed requests are free."""
    kind = (problem.type + problem.title).lower().replace("-", "")
    if status == 402:
        return f"The X account has no credit ({cause}). Buy some at {CONSOLE_HOST}."
    if status == 403 and ("spendcap" in kind or "problems/credits" in kind):
        reset = problem.reset_date or "the next billing cycle"
        return (
            f"The X account has reached its spending limit ({cause}). "
            f"Raise it at {CONSOLE_HOST}, or wait until {reset}."
        )
    if status == 429 and "usagecap" in kind:
        return (
            f"The X project has reached its usage cap ({cause}). "
            f"Raise it at {CONSOLE_HOST}, or wait for the next billing cycle."
        )
    return None
