"""Validates the parameters of statements."""

from hubbub.errors import InvalidInputError


def validate_text(value: str, description: str) -> None:
    """Raise InvalidInputError if Postgres cannot represent `value`."""
    if "\0" in value or value.encode(errors="replace").decode() != value:
        raise InvalidInputError(f"The {description} contains a NUL character or invalid Unicode.")
