"""The package's only import of Polars, which undoes that import's effect on SIGINT."""

import signal
import sys

_was_imported = "polars" in sys.modules

import polars as pl  # noqa: E402
from polars.io.plugins import register_io_source  # noqa: E402

__all__ = ["pl", "register_io_source"]

# Importing Polars sets SA_RESTART on SIGINT, so a blocking read or join would ignore Ctrl-C.
# A program that imported Polars itself keeps the behaviour that it had.
if sys.platform != "win32" and not _was_imported:
    signal.siginterrupt(signal.SIGINT, True)
