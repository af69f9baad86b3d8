"""Creates the embedded server's data directory."""

import secrets
import shutil
import sys
from pathlib import Path

from hubbub.errors import ConfigurationError
from hubbub.storage.embedded.account import ServerAccount

READER_ROLE = "hubbub_reader"

# The socket needs no password, since only its owner can enter its directory.
ACCESS_RULES = f"local all all trust\nhost hubbub {READER_ROLE} 127.0.0.1/32 scram-sha-256\n"
SERVER_SETTINGS = {
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "random_page_cost": "1.1",
    "timezone": "UTC",
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",  # statements can contain users' posts
}


def create_cluster(account: ServerAccount, binaries: Path, data_directory: Path) -> None:
    """Initialize under a temporary name, so that an interruption leaves no partial database."""
    for abandoned in data_directory.parent.glob("draft-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    draft = data_directory.with_name(f"draft-{secrets.token_hex(4)}")
    # With this character type, ILIKE and lower() handle Russian and German letters.
    ctype = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    locale = ["--encoding=UTF8", "--locale=C", f"--lc-ctype={ctype}"]
    settings = "".join(f"ALTER SYSTEM SET {k} = '{v}'\n" for k, v in SERVER_SETTINGS.items())
    steps: list[tuple[list[str | Path], str]] = [
        ([binaries / "initdb", "-D", draft, "--username=hubbub", *locale], ""),
        (
            [binaries / "postgres", "--single", "-D", draft, "--exit_on_error=on", "postgres"],
            f"CREATE DATABASE hubbub\n{settings}",
        ),
        (["tee", draft / "pg_hba.conf"], ACCESS_RULES),
    ]
    for command, stdin in steps:
        result = account.run_command(*command, stdin=stdin)
        if result.returncode:
            reason = result.stderr.strip().partition("\n")[0]
            raise ConfigurationError(
                f"Cannot create the private Postgres in {data_directory.parent}: {reason}"
            )
    draft.rename(data_directory)
