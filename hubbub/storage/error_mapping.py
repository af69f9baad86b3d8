"""Translates psycopg2's errors into Hubbub's."""

import re

import psycopg2

from hubbub.errors import (
    ConfigurationError,
    DatabaseUnavailableError,
    HubbubError,
    get_first_line,
)

# Lost connection, deadlock, shutdown, no free connection, lock timeout, a transaction left idle by
# a paused process, and a read-only node during a failover.
TRANSIENT_SQLSTATE_PREFIXES = ("08", "40", "57", "53300", "55P03", "25P03", "25006")
# Invalid data, a violated constraint, and a value over a size limit.
UNSTORABLE_SQLSTATE_PREFIXES = ("22", "23", "54")

# libpq reports no SQLSTATE for a failed connection.
LOGIN_FAILURE = re.compile(
    "authentication failed|no password supplied|no pg_hba.conf entry|pg_hba.conf rejects"
    '|is not permitted to log in|permission denied for database|(role|database) ".*" does not exist'
)


class StatementTimeoutError(DatabaseUnavailableError):
    """A statement was cancelled. A smaller one may succeed."""


class UnstorableDataError(HubbubError):
    """Postgres rejected the values themselves, so retrying cannot succeed."""


class DiskFullError(HubbubError):
    """The database's disk is full. Not retried: a user has to free space."""

    def __init__(self, location: str) -> None:
        super().__init__(
            f"The disk is full: there is no space left for {location}. Stored data is safe. "
            "Free some space, or delete old posts with 'hubbub prune'."
        )


def translate_error(error: BaseException, location: str) -> HubbubError:
    """`location` names where the data is stored, for the message about a full disk."""
    code, reason = getattr(error, "pgcode", None) or "", get_first_line(error).rstrip(".")
    if code == "53100" or (not code and "No space left on device" in str(error)):
        return DiskFullError(location)
    if code == "57014":
        return StatementTimeoutError(f"Postgres cancelled a statement: {reason}.")
    if code.startswith(UNSTORABLE_SQLSTATE_PREFIXES):
        return UnstorableDataError(f"Postgres rejected a value: {reason}.")
    if not code and LOGIN_FAILURE.search(str(error)):
        cause = reason.rpartition("FATAL:")[2].strip()
        return ConfigurationError(
            f"Postgres rejected the login: {cause}. "
            "Correct the user, password or database in HUBBUB_DATABASE_URL."
        )
    # A crash has no SQLSTATE, and during COPY not even a subclass of DatabaseError.
    is_lost = not code and not isinstance(error, psycopg2.ProgrammingError)
    if is_lost or code.startswith(TRANSIENT_SQLSTATE_PREFIXES):
        return DatabaseUnavailableError(
            f"Cannot reach Postgres: {reason}. Check that it is running, and HUBBUB_DATABASE_URL."
        )
    return HubbubError(f"Postgres rejected a statement: {reason}.")
