"""The Jinja environment of every HTML document. All values are escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_ENVIRONMENT = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_template(name: str, /, **values: object) -> str:
    """Render the file `name` of the templates directory."""
    return _ENVIRONMENT.get_template(name).render(values)
