"""Settings. Each field is a keyword argument that defaults to a HUBBUB_* environment variable."""

import ipaddress
import os
import socket
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import Field, PositiveInt, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hubbub.errors import ConfigurationError

DEMO_DIRECTORY = "demo"  # the demo's own home, inside the home


class SettingsGroup(BaseSettings):
    """Variables that share an `env_prefix`. An invalid value raises `ConfigurationError`."""

    model_config = SettingsConfigDict(env_prefix="HUBBUB_", frozen=True, defer_build=True)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            # Pydantic's own message quotes the value, which may be a secret.
            first = error.errors()[0]
            variable = self.get_variable_name("_".join(map(str, first["loc"][:1])))
            reason = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise ConfigurationError(f"{variable} is invalid. {reason}.") from None

    @classmethod
    def get_variable_name(cls, field_name: str) -> str:
        return f"{cls.model_config['env_prefix']}{field_name}".upper()

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A blank variable counts as unset, because Compose passes unset ones on as empty."""
        stripped = {
            name: value.strip() if isinstance(value, str) and name != "password" else value
            for name, value in values.items()
        }
        return {name: value for name, value in stripped.items() if value != ""}


class KafkaSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_KAFKA_")

    servers: str  # from HUBBUB_KAFKA, through Settings
    topic: str = "hubbub.mentions"
    partitions: PositiveInt = 12
    retention_hours: PositiveInt | None = None
    session_timeout_seconds: PositiveInt = 10
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    tls: bool = False
    sasl_mechanism: str = "SCRAM-SHA-512"
    username: str | None = None
    password: str | None = Field(default=None, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _enable_tls_for_certificates(cls, values: dict[str, Any]) -> dict[str, Any]:
        has_certificate = values.get("ca_file") or values.get("cert_file")
        return values | {"tls": True} if has_certificate else values

    @field_validator("sasl_mechanism")
    @classmethod
    def _normalize_mechanism(cls, mechanism: str) -> str:
        return mechanism.upper()

    @property
    def group(self) -> str:
        return f"{self.topic}.workers"

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.servers.split(",") if address.strip()]

    @property
    def is_local(self) -> bool:
        """Whether every broker is on this machine, judged by name with no DNS lookup."""
        hosts = (address.rsplit(":", 1)[0].strip("[]") for address in self.addresses)
        return all(is_loopback(host) or _is_own_hostname(host) for host in hosts)


def _get_default_home() -> Path:
    # Postgres refuses to run as root, and no other account can enter root's home directory.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        return Path("/var/lib/hubbub")
    return platformdirs.user_data_path("hubbub", appauthor=False)


class Settings(SettingsGroup):
    home: Path = Field(default_factory=_get_default_home)
    database_url: str | None = Field(default=None, repr=False)
    kafka: Annotated[KafkaSettings | None, NoDecode] = None
    postgres_bin: Path | None = None

    @field_validator("home")
    @classmethod
    def _resolve_home(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("kafka", mode="before")
    @classmethod
    def _load_kafka_group(cls, value: object) -> object:
        return KafkaSettings(servers=value) if isinstance(value, str) else value


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_own_hostname(host: str) -> bool:
    return host.lower() == socket.gethostname().lower()
