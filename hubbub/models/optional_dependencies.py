"""Imports of libraries that only an extra installs."""

import importlib
from types import ModuleType

from hubbub.errors import ConfigurationError


def import_optional(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise ConfigurationError with the command that installs `extra`."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ConfigurationError(
            f"The required package {module} is not installed. Run: pip install 'hubbub[{extra}]'"
        ) from None
