"""`hubbub demo` from a built wheel, and the documented queries on its data."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from devtools.postgres import create_accessible_directory
from hubbub import Client

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.xdist_group("demo")


@pytest.fixture(scope="module")
def demo():
    """Runs outside the checkout, with a HUBBUB_DATABASE_URL that the demo must ignore."""
    with create_accessible_directory() as directory:
        build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "-d", directory]
        subprocess.run(build, cwd=ROOT, check=True)
        shutil.unpack_archive(next(directory.glob("*.whl")), directory / "installed", "zip")
        directory.chmod(0o711)
        home = directory / "home"
        env = {"HUBBUB_HOME": str(home), "HUBBUB_DATABASE_URL": "host=127.0.0.1 port=9"}

        def run_installed(*arguments, input=None, **overrides):
            result = subprocess.run(
                [sys.executable, "-m", "hubbub", *arguments],
                cwd=directory / "installed",
                env=os.environ | env | overrides,
                input=input,
                capture_output=True,
                encoding="utf-8",
            )
            assert result.returncode == 0, result.stderr
            return result

        with Client(home / "demo") as client:
            # The default model would take most of the suite's time on these thousands of posts.
            demo_env = {"HUBBUB_HOME": str(home / "demo"), "HUBBUB_DATABASE_URL": ""}
            run_installed("model", "use", "fast", **demo_env)
            result = run_installed("demo")
            yield SimpleNamespace(
                stdout=result.stdout, stderr=result.stderr, client=client, run=run_installed
            )


def test_wheel_contains_the_default_model(demo):
    assert '"positive"' in demo.run("classify", input="What a wonderful film\n").stdout


def test_demo_is_synthetic_and_explains_its_alert(demo):
    assert "made up" in demo.stderr
    assert "Drivers: surcharge" in demo.stdout
    summary = """SELECT count(*) > 3000, count(DISTINCT lang), count(DISTINCT segment),
        bool_or(is_repost), count(url) FROM mentions"""
    assert demo.client.run_sql(summary).rows() == [(True, 3, 4, True, 0)]


def test_documented_queries_return_values_in_every_column(demo):
    page = (ROOT / "docs/sql.md").read_text(encoding="utf-8")
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    assert len(queries) >= 12
    for query in queries:
        frame = demo.client.run_sql(query).drop("url", strict=False)  # the demo has no links
        assert [column.name for column in frame if not column.count()] == [], query
        if "net" in frame.columns:
            assert frame["net"].is_between(-1, 1).all(), query


def test_views_agree_with_the_report(demo):
    columns = "keyword, segment, posts, negative, neutral, positive"
    report = demo.client.get_report().select(columns.split(", "))
    view = demo.client.run_sql(f"SELECT {columns} FROM sentiment_by_segment")
    assert set(view.rows()) == {row for row in report.rows() if row[1] != "all"}
