"""Serves the single-page application."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

STATIC_DIRECTORY = Path(__file__).with_name("static")
# js/pages/index.js lists the same paths.
PAGE_PATHS = ("/", "/keyword", "/posts", "/compare", "/label", "/upload", "/status")
MIN_COMPRESSED_BYTES = 50_000  # only the chart library is worth the CPU time


class _RevalidatedStaticFiles(StaticFiles):
    """Browsers check their cached copy on each use, so an upgrade takes effect at once."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"
        return response


def mount_assets(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # browsers reject modules of any other type
    for path in PAGE_PATHS:
        app.add_route(path, _serve_index, include_in_schema=False)
    files = _RevalidatedStaticFiles(directory=STATIC_DIRECTORY)
    app.mount("/static", GZipMiddleware(files, MIN_COMPRESSED_BYTES, compresslevel=1))


def _serve_index(_: Request) -> Response:
    return Response((STATIC_DIRECTORY / "index.html").read_bytes(), media_type="text/html")
