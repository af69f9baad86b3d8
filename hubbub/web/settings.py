"""The HUBBUB_DASHBOARD_* settings, and the host names that they allow."""

import ipaddress
import socket
from typing import Annotated

from pydantic import Field, field_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from hubbub.errors import ConfigurationError
from hubbub.settings import SettingsGroup, is_loopback

MIN_TOKEN_LENGTH = 16
TOKEN_HINT = "'openssl rand -hex 24' generates one"


class DashboardSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_DASHBOARD_")

    token: str | None = Field(default=None, repr=False)
    hosts: Annotated[frozenset[str], NoDecode] = frozenset()  # accepted in addition to localhost

    @field_validator("token")
    @classmethod
    def _validate_token(cls, token: str | None) -> str | None:
        if token and not (
            len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()
        ):
            raise ValueError(f"It needs {MIN_TOKEN_LENGTH} or more ASCII characters; {TOKEN_HINT}")
        return token

    @field_validator("hosts", mode="before")
    @classmethod
    def _split_hosts(cls, hosts: object) -> object:
        return hosts.replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("hosts")
    @classmethod
    def _normalize_hosts(cls, hosts: frozenset[str]) -> frozenset[str]:
        if any(set(host) & set("/:*") for host in hosts):
            raise ValueError(
                "It takes host names such as hubbub.example.com, without scheme, port or wildcard"
            )
        return frozenset(host.lower() for host in hosts)

    def validate_bind_address(self, bind_address: str) -> None:
        """Raise `ConfigurationError` if other machines could connect without a token."""
        is_public = not is_loopback(bind_address)
        if self.token is None and (is_public or self.hosts):
            cause = (
                f"Listening on {bind_address!r}" if is_public else self.get_variable_name("hosts")
            )
            raise ConfigurationError(
                f"{cause} would open the dashboard to other machines. "
                f"Set {self.get_variable_name('token')} to an access token first; {TOKEN_HINT}."
            )

    def is_allowed_host(self, host: str, bind_address: str) -> bool:
        """Check a Host header. DNS rebinding needs a name, so IP addresses are safe."""
        if is_loopback(host) or host in self.hosts:
            return True
        own_names = (bind_address.lower(), socket.gethostname().lower())
        return not is_loopback(bind_address) and (host in own_names or _is_ip_address(host))


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
