"""Converts exceptions to JSON error responses."""

import logging

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from hubbub.errors import (
    ConfigurationError,
    ConflictError,
    HubbubError,
    NotFoundError,
    UnavailableError,
)

log = logging.getLogger(__name__)

STATUS_CODES: dict[type, int] = {
    NotFoundError: 404,
    ConflictError: 409,
    ConfigurationError: 500,
    UnavailableError: 503,
    HubbubError: 400,
}


def build_error_response(
    status_code: int, detail: str, headers: dict[str, str] | None = None
) -> Response:
    return JSONResponse({"detail": detail}, status_code, headers)


async def handle_hubbub_error(_: Request, error: HubbubError) -> Response:
    status_code = next(STATUS_CODES[base] for base in type(error).__mro__ if base in STATUS_CODES)
    return build_error_response(status_code, str(error))


async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's default response echoes the input, which may be a token."""
    first = error.errors()[0]
    location = ".".join(part for part in first["loc"] if isinstance(part, str))
    return build_error_response(422, f"{location}: {first['msg']}. See /openapi.json.")


async def handle_unexpected_error(request: Request, error: Exception) -> Response:
    log.error("Request for %r failed.", request.url.path, exc_info=error)
    return build_error_response(500, "Internal error. The server's log has the details.")
