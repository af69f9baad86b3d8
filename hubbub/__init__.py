"""Hubbub: a self-hosted social-listening monitor. `Client` and `classify_texts` are its API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hubbub.errors import (
    BrokerUnavailableError,
    ConfigurationError,
    ConflictError,
    DatabaseUnavailableError,
    HubbubError,
    InvalidInputError,
    NotFoundError,
    UnavailableError,
)

if TYPE_CHECKING:
    from hubbub.client import Client
    from hubbub.posts import Post
    from hubbub.services.classification import Classification, classify_texts
    from hubbub.services.replay import IncompleteReplayError, ReplayResult

__all__ = [
    "BrokerUnavailableError",
    "Classification",
    "Client",
    "ConfigurationError",
    "ConflictError",
    "DatabaseUnavailableError",
    "HubbubError",
    "IncompleteReplayError",
    "InvalidInputError",
    "NotFoundError",
    "Post",
    "ReplayResult",
    "UnavailableError",
    "classify_texts",
]

# Imported on first use, because every `hubbub` command imports this package.
_LAZY_MODULES = {
    "Classification": "hubbub.services.classification",
    "Client": "hubbub.client",
    "IncompleteReplayError": "hubbub.services.replay",
    "Post": "hubbub.posts",
    "ReplayResult": "hubbub.services.replay",
    "classify_texts": "hubbub.services.classification",
}

if not TYPE_CHECKING:  # a type checker would accept any attribute name

    def __getattr__(name: str) -> Any:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'hubbub' has no attribute {name!r}")
        return getattr(import_module(_LAZY_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
