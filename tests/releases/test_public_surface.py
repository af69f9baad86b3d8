"""Every name that a release published still exists: flags, settings, views, JSON and metrics.

This module uses public interfaces only, so that no refactoring needs to edit it.
"""

import json
import re
import time
import zlib
from pathlib import Path

import httpx
import msgspec
import pytest
import typer

from hubbub.cli.main import app

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
SETTINGS_PAGE = Path(__file__).parents[2] / "docs/settings.md"
VIEW_COLUMNS = """
    SELECT concat_ws(' ', 'view', table_name, ordinal_position, column_name, data_type) AS line
    FROM information_schema.columns
    WHERE table_schema = current_schema() AND table_name IN (
        'mentions', 'sentiment_by_segment', 'sentiment_hourly')"""


def describe_command(command, path="command hubbub"):
    yield path
    for index, parameter in enumerate(command.params):
        is_option = parameter.param_type_name == "option"
        for flag in parameter.opts + parameter.secondary_opts if is_option else [f"<{index}>"]:
            yield f"{path} {flag}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from describe_command(subcommand, f"{path} {name}")


def describe_schema(schema, components, path):
    """Yield the path of each field. Schema titles are Python class names and are not public."""
    if reference := schema.get("$ref"):
        schema = components[reference.rpartition("/")[2]]
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from describe_schema(field, components, f"{path}.{name}")
    nested = [*schema.get("anyOf", []), schema.get("items"), schema.get("additionalProperties")]
    for child in nested:
        if isinstance(child, dict):
            yield from describe_schema(child, components, path)


def describe_api(document):
    components = document["components"]["schemas"]
    for url, operations in document["paths"].items():
        for method, operation in operations.items():
            yield (path := f"api {method.upper()} {url}")
            yield from (f"{path} ?{each['name']}" for each in operation.get("parameters", []))
            successes = {code: body for code, body in operation["responses"].items() if code < "3"}
            for name, body in {"request": operation.get("requestBody", {}), **successes}.items():
                for content in body.get("content", {}).values():
                    schema = content.get("schema", {})
                    yield from describe_schema(schema, components, f"{path} {name}")


def describe_server(hubbub):
    server, deadline = hubbub.start("serve", "--port", 0), time.monotonic() + 60
    while not (url := re.search(r"http://[\d.]+:\d+", server.log.read_text())):
        assert time.monotonic() < deadline, "The dashboard printed no URL within 60 s."
        time.sleep(0.05)
    with httpx.Client(base_url=url[0], timeout=60) as client:
        yield from describe_api(client.get("/openapi.json").json())
        metrics = client.get("/metrics").text
    yield from (f"metric {name}" for name in re.findall(r"^# TYPE (.*)", metrics, re.MULTILINE))


def describe_fields(value, path):
    for name, child in value.items() if isinstance(value, dict) else []:
        yield f"{path}.{name}"
        yield from describe_fields(child, f"{path}.{name}")


def describe_model_file(hubbub, directory):
    rows = (f"{word} film {n},{label}" for word, label in WORD_LABELS for n in range(20))
    (labelled := directory / "labelled.csv").write_text("\n".join(["text,label", *rows]))
    hubbub("model", "train", labelled, "--method", "logreg", "--lang", "en", "--name", "mine")
    [path] = Path(hubbub.env["HUBBUB_HOME"]).rglob("mine.hubbub")
    payload = zlib.decompress(path.read_bytes().removeprefix(b"HUBBUB MODEL\n"))
    yield from describe_fields(msgspec.msgpack.decode(payload), "model file")


WORD_LABELS = [("awful", "negative"), ("long", "neutral"), ("great", "positive")]


def describe_surface(hubbub, directory):
    views = json.loads(hubbub("sql", VIEW_COLUMNS, "--format", "json").stdout)
    settings = re.findall(r"HUBBUB_\w+", SETTINGS_PAGE.read_text(encoding="utf-8"))
    return {
        *describe_command(typer.main.get_command(app)),
        *(f"setting {name}" for name in settings),
        *(row["line"] for row in views),
        *describe_server(hubbub),
        *describe_model_file(hubbub, directory),
    }


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_released_names_still_exist(release, hubbub, tmp_path):
    released = set((release / "surface.txt").read_text(encoding="utf-8").splitlines())
    assert sorted(released - describe_surface(hubbub, tmp_path)) == []
