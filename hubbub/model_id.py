"""The identifier of a model, as mentions, envelopes and the model store record it."""

from typing import NamedTuple, Self


class ModelId(NamedTuple):
    name: str
    version: str | None = None  # None means the installed version of a built-in model

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name

    @classmethod
    def parse(cls, text: str) -> Self:
        """The inverse of `str`."""
        name, _, version = text.partition(" ")
        return cls(name, version or None)
