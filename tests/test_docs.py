"""The docs cover every command, flag and setting, and their links resolve."""

import re
from importlib import import_module
from pathlib import Path

import pytest
import typer

from hubbub.cli.main import app
from hubbub.settings import SettingsGroup

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = {
    page: page.read_text(encoding="utf-8") for page in [*sorted(ROOT.glob("[RC]*.md")), *MANUAL]
}


def iter_commands(group, path="hubbub"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from iter_commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def get_anchors(text):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?s)```.*?```", "", text), re.MULTILINE)
    titles = (re.sub(r"\]\(.*?\)", "", heading).lower() for heading in headings)
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


COMMANDS = dict(iter_commands(typer.main.get_command(app)))


@pytest.mark.parametrize("name", COMMANDS)
def test_command_and_its_flags_are_documented_together(name):
    assert COMMANDS[name].help
    manual = "".join(PAGES[page] for page in [ROOT / "README.md", *MANUAL] if name in PAGES[page])
    assert manual
    options = [p for p in COMMANDS[name].params if p.param_type_name == "option" and not p.hidden]
    assert [option.opts for option in options if not option.help] == []
    documented = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", manual)) | {
        "--format"
    }  # on most commands
    assert [o.opts for o in options if documented.isdisjoint(o.opts + o.secondary_opts)] == []


def test_settings_page_lists_exactly_the_settings():
    for path in (ROOT / "hubbub").rglob("*.py"):
        if "(SettingsGroup)" in path.read_text(encoding="utf-8"):
            import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    variables = {
        group.get_variable_name(field)
        for group in SettingsGroup.__subclasses__()
        for field in group.model_fields
    } - {"HUBBUB_KAFKA_SERVERS"}  # always taken from HUBBUB_KAFKA
    assert set(re.findall(r"HUBBUB_\w+", PAGES[ROOT / "docs/settings.md"])) == variables


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or (anchor and anchor not in get_anchors(PAGES[target])):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_readme_lists_every_page():
    readme = PAGES[ROOT / "README.md"]
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []
