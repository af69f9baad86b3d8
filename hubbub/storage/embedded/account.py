"""The operating-system account that runs the embedded Postgres."""

import os
import pwd
import subprocess
from pathlib import Path
from typing import Any

from hubbub.errors import ConfigurationError


class ServerAccount:
    """The current user or, for root, an existing unprivileged account."""

    def __init__(self, server_directory: Path) -> None:
        self.substitute = _find_unprivileged_user(server_directory) if os.geteuid() == 0 else None
        self.uid = self.substitute.pw_uid if self.substitute else os.geteuid()

    @property
    def process_options(self) -> dict[str, Any]:
        # PGPORT and similar variables configure the user's other servers.
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "HUBBUB_", "LC_"))}
        options = {"cwd": "/", "env": env | {"LC_ALL": "C"}}
        if self.substitute:
            return options | {"user": self.uid, "group": self.substitute.pw_gid, "extra_groups": []}
        return options

    def run_command(
        self, *command: str | Path, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, input=stdin, capture_output=True, errors="replace", **self.process_options
        )

    def create_directory(self, path: Path) -> None:
        """Create `path` if needed, accessible to this account only."""
        path.mkdir(mode=0o700, exist_ok=True)
        if self.substitute and path.lstat().st_uid == 0:
            os.chown(path, self.uid, self.substitute.pw_gid, follow_symlinks=False)
        if path.lstat().st_uid != self.uid:
            raise ConfigurationError(
                f"{path} belongs to another user. Run as that user, or set HUBBUB_HOME."
            )
        path.chmod(0o700)

    def require_access(self, path: Path, hint: str) -> None:
        if self.substitute and self.run_command("test", "-x", path).returncode:
            raise ConfigurationError(
                f"Postgres cannot run as root, and the account '{self.substitute.pw_name}' that "
                f"runs it instead cannot access {path}. {hint}"
            )


def _find_unprivileged_user(server_directory: Path) -> pwd.struct_passwd:
    if server_directory.exists() and (owner := server_directory.stat().st_uid):
        return pwd.getpwuid(owner)
    users = {user.pw_name: user for user in pwd.getpwall()}
    if user := users.get("postgres") or users.get("nobody"):
        return user
    raise ConfigurationError(
        "Postgres cannot run as root, and there is no 'postgres' or 'nobody' account. "
        "Run as an ordinary user, or set HUBBUB_DATABASE_URL."
    )
