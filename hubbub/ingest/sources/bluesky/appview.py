"""Bluesky's public AppView, which needs no account."""

import re
from collections.abc import Mapping, Sequence

from hubbub.ingest.sources.http import (
    build_http_error,
    create_session,
    parse_response,
    translate_network_errors,
)

REQUEST_TIMEOUT_SECONDS = 3

# One invalid DID or URI makes the server reject the whole request.
_DID = r"did:[a-z]+:[a-zA-Z0-9._:%-]*[a-zA-Z0-9._-]"
is_valid_did = re.compile(_DID).fullmatch
is_valid_post_uri = re.compile(rf"at://{_DID}/app\.bsky\.feed\.post/[a-zA-Z0-9_~.:-]+").fullmatch


class AppViewClient:
    def __init__(self, url: str) -> None:
        self._url = url
        self._session = create_session()

    def fetch[T](
        self, method: str, parameters: Mapping[str, Sequence[str]], response_type: type[T]
    ) -> T | None:
        """Return None for HTTP 400 and 404, which a retry would only repeat."""
        with translate_network_errors():
            response = self._session.get(
                f"{self._url}/xrpc/{method}", params=parameters, timeout=REQUEST_TIMEOUT_SECONDS
            )
        if response.status_code in (400, 404):
            return None
        if response.status_code != 200:
            raise build_http_error(response.status_code, response.headers)
        return parse_response(response.content, response_type)
