import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def normalize_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def iter_imported_packages():
    for path in (ROOT / "hubbub").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (project["optional-dependencies"][name] for name in ("xgboost", "cnn", "huggingface"))
    declared = {normalize_name(r) for group in (project["dependencies"], *extras) for r in group}
    distributions = packages_distributions()
    imported = set(iter_imported_packages()) - sys.stdlib_module_names - {"hubbub"}
    assert {
        package
        for package in imported
        if declared.isdisjoint(map(normalize_name, distributions.get(package, [package])))
    } == set()


def test_help_imports_no_heavy_library():
    script = "import sys, hubbub.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert {"numpy", "polars", "pydantic", "sqlalchemy"}.isdisjoint(modules)
