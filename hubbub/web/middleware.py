"""Validates each request before routing, and adds security headers to each response."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hubbub.errors import HubbubError
from hubbub.web.assets import PAGE_PATHS
from hubbub.web.auth import Authenticator
from hubbub.web.errors import build_error_response, handle_hubbub_error
from hubbub.web.settings import DashboardSettings

MAX_BODY_BYTES = 64 * 1024
UPLOAD_PATH = "/api/uploads"  # its route enforces a larger limit
# These serve no user data. Every other path requires the token, if one is set.
PUBLIC_PATHS = re.compile("|".join((*PAGE_PATHS, "/healthz", "/api/session", "/static/.*")))
HOST_HEADER = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")

# Plotly inserts <style> elements. They cannot exfiltrate data, because no other host is allowed.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; "
    "style-src 'self'; style-src-elem 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
RESPONSE_HEADERS = {
    "content-security-policy": CONTENT_SECURITY_POLICY,
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class SecurityMiddleware:
    def __init__(
        self,
        app: ASGIApp,
        settings: DashboardSettings,
        bind_address: str,
        authenticator: Authenticator,
    ) -> None:
        self._app = app
        self._settings = settings
        self._bind_address = bind_address
        self._authenticator = authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        error_response = None
        if scope["type"] == "http":
            request = Request(scope)
            error_response = (
                self._check_origin(request)
                or await self._check_credentials(request)
                or _check_body_size(request)
            )
        await (error_response or self._app)(scope, receive, send_with_headers)

    def _check_origin(self, request: Request) -> Response | None:
        match = HOST_HEADER.fullmatch(request.headers.get("host", "").lower())
        host = match and (match["address"] or match["name"])
        if not host or not self._settings.is_allowed_host(host, self._bind_address):
            variable = self._settings.get_variable_name("hosts")
            return build_error_response(
                400, f"Unknown host name. If it is yours, add it to {variable} and restart."
            )
        is_public_read = _is_public(request) and request.method in ("GET", "HEAD")
        if _is_cross_site(request) and not is_public_read:
            return build_error_response(
                403, "Cross-site requests are refused. Open the dashboard itself."
            )
        return None

    async def _check_credentials(self, request: Request) -> Response | None:
        if _is_public(request) or not self._authenticator.is_token_required:
            return None
        try:
            if await run_in_threadpool(self._authenticator.is_authenticated, request):
                return None
        except HubbubError as error:
            return await handle_hubbub_error(request, error)
        detail = "Sign in, or send the access token as 'Authorization: Bearer TOKEN'."
        return build_error_response(401, detail, {"www-authenticate": "Bearer"})


def _check_body_size(request: Request) -> Response | None:
    if "transfer-encoding" in request.headers:
        return build_error_response(411, "Chunked bodies are refused. Send a Content-Length.")
    if request.scope["path"] == UPLOAD_PATH:
        return None
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return build_error_response(413, f"The body exceeds the limit of {MAX_BODY_BYTES:,} bytes.")
    return None


def _is_public(request: Request) -> bool:
    return PUBLIC_PATHS.fullmatch(request.scope["path"]) is not None


def _is_cross_site(request: Request) -> bool:
    """Browsers send Sec-Fetch-Site or Origin; other clients send neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers["host"].lower()
