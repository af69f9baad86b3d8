"""Imported once by the fork server of `forked_command`. It may not start a thread pool."""

import gc
import importlib
import os
import pkgutil

import hubbub.services

os.environ.setdefault("POLARS_MAX_THREADS", "1")  # as the command does, before Polars is imported

MODULE_NAMES = [
    "hubbub.cli.main",
    "hubbub.stream.kafka.producer",
    "hubbub.stream.kafka.worker",
    "hubbub.web.app",
    "rich.progress",
    "rich.table",
    "sqlalchemy.dialects.postgresql.psycopg2",
    *(module.name for module in pkgutil.iter_modules(hubbub.services.__path__, "hubbub.services.")),
]
for name in MODULE_NAMES:
    importlib.import_module(name)
gc.freeze()  # a collection in a child would otherwise copy every page
