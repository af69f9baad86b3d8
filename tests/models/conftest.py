import json

import pytest
from typer.testing import CliRunner

from hubbub.cli.main import app
from hubbub.errors import HubbubError
from tests.models.factories import generate_examples, write_examples


class CommandRunner:
    """Runs `hubbub` in this process, so that the training libraries are imported only once."""

    def __call__(self, *arguments, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    def read_rows(self, *arguments):
        return json.loads(self(*arguments, "--format", "json").stdout)

    def read_error(self, *arguments):
        with pytest.raises(HubbubError) as raised:
            self(*arguments)
        assert "\n" not in str(raised.value)
        return str(raised.value)


@pytest.fixture
def offline(monkeypatch, home):
    """A runner whose database URL is a closed port, for commands that need no database."""
    monkeypatch.setenv("HUBBUB_HOME", str(home))
    monkeypatch.setenv("HUBBUB_DATABASE_URL", "postgresql://127.0.0.1:9/none")
    return CommandRunner()


@pytest.fixture
def run(offline, monkeypatch, database_url):
    monkeypatch.setenv("HUBBUB_DATABASE_URL", database_url)
    return offline


@pytest.fixture
def dataset_path(tmp_path):
    return write_examples(tmp_path / "labeled.csv", generate_examples())
