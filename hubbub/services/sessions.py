"""Dashboard sessions. They are stored, so that expiry and sign-out apply to every server."""

import hashlib
import secrets
from datetime import timedelta

from hubbub.services.context import Context
from hubbub.storage import sessions

SESSION_LIFETIME = timedelta(days=30)


def create_session(context: Context) -> str:
    """Return the id of a new session that expires after `SESSION_LIFETIME`."""
    session_id = secrets.token_urlsafe(32)
    sessions.insert_session(context.database, _hash_id(session_id), SESSION_LIFETIME)
    return session_id


def is_session_active(context: Context, session_id: str) -> bool:
    return sessions.has_unexpired_session(context.database, _hash_id(session_id))


def revoke_session(context: Context, session_id: str) -> None:
    sessions.delete_session(context.database, _hash_id(session_id))


def _hash_id(session_id: str) -> str:
    """Only hashes are stored, so a database backup contains no usable session."""
    return hashlib.sha256(session_id.encode()).hexdigest()
