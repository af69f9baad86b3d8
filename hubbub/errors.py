"""The exceptions that Hubbub raises for errors that a user can fix."""


class HubbubError(Exception):
    """The base class. A message is one line that names the cause and the fix."""


class InvalidInputError(HubbubError):
    """An argument, a query or a file is malformed, or exceeds a limit."""


class NotFoundError(HubbubError):
    """A keyword, project, post, model or theme does not exist."""


class ConflictError(HubbubError):
    """The request contradicts stored state, such as a name that is already in use."""


class ConfigurationError(HubbubError):
    """A setting is invalid or missing, or an optional dependency is not installed."""


class UnavailableError(HubbubError):
    """A service cannot be reached. The same operation may succeed later."""


class DatabaseUnavailableError(UnavailableError):
    """Postgres cannot be reached, or aborted the transaction for a transient reason."""


class BrokerUnavailableError(UnavailableError):
    """Kafka cannot be reached."""


def get_first_line(error: BaseException) -> str:
    """Return the first line of a library's error, for use inside a one-line message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
