"""Bearer tokens and signed session cookies."""

import hashlib
import hmac

from itsdangerous import BadSignature, Signer
from starlette.requests import Request

from hubbub.services import sessions
from hubbub.services.context import Context

SESSION_COOKIE = "hubbub_session"


class Authenticator:
    """With `token=None`, every request is authenticated and no session can be created."""

    def __init__(self, context: Context, token: str | None) -> None:
        self._context = context
        self._token = token
        # The token is the signing key, so changing it invalidates every cookie.
        self._signer = Signer(token or "", salt="dashboard session", digest_method=hashlib.sha256)

    @property
    def is_token_required(self) -> bool:
        return self._token is not None

    def is_valid_token(self, token: str) -> bool:
        return self._token is not None and hmac.compare_digest(
            token.strip().encode(errors="replace"), self._token.encode()
        )

    def is_authenticated(self, request: Request) -> bool:
        """Blocks on the database if the request has a correctly signed cookie."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if self._token is None or (scheme.lower() == "bearer" and self.is_valid_token(token)):
            return True
        session_id = self._read_session_id(request)
        return session_id is not None and sessions.is_session_active(self._context, session_id)

    def create_session_cookie(self) -> str:
        return self._signer.sign(sessions.create_session(self._context)).decode()

    def revoke_session(self, request: Request) -> None:
        if session_id := self._read_session_id(request):
            sessions.revoke_session(self._context, session_id)

    def _read_session_id(self, request: Request) -> str | None:
        try:
            return self._signer.unsign(request.cookies.get(SESSION_COOKIE, "")).decode()
        except BadSignature:
            return None
