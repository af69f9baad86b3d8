"""Routes that sign a browser in and out."""

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel

from hubbub.services.sessions import SESSION_LIFETIME
from hubbub.web.auth import SESSION_COOKIE
from hubbub.web.dependencies import AuthenticatorDependency, Text

router = APIRouter(tags=["session"])


class Credentials(BaseModel):
    token: Text


@router.post("/session", status_code=204)
def sign_in(
    authenticator: AuthenticatorDependency,
    credentials: Credentials,
    request: Request,
    response: Response,
) -> None:
    """Exchange the access token for a cookie. Programs send `Authorization: Bearer TOKEN`."""
    if not authenticator.is_valid_token(credentials.token):
        raise HTTPException(401, "That is not the access token.")
    authenticator.revoke_session(request)
    response.set_cookie(
        SESSION_COOKIE,
        authenticator.create_session_cookie(),
        max_age=int(SESSION_LIFETIME.total_seconds()),
        # The Origin header has the browser's scheme even if a proxy terminates TLS.
        secure=request.headers.get("origin", str(request.url)).startswith("https:"),
        httponly=True,
        samesite="strict",
    )


@router.delete("/session", status_code=204)
def sign_out(authenticator: AuthenticatorDependency, request: Request, response: Response) -> None:
    """Revoke the session on the server, and delete its cookie."""
    authenticator.revoke_session(request)
    response.delete_cookie(SESSION_COOKIE)
