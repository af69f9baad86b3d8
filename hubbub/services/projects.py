"""Projects: named sets of keywords, such as a brand and its competitors."""

from hubbub.services.context import Context
from hubbub.storage import projects
from hubbub.storage.projects import Project

__all__ = ["Project", "add_to_project", "list_projects", "remove_from_project"]


def list_projects(context: Context) -> list[Project]:
    with context.database.transaction() as connection:
        return projects.list_projects(connection)


def add_to_project(context: Context, project: str, keyword: str) -> None:
    """Add an existing keyword, creating the project if needed. It can be in several projects."""
    with context.database.transaction() as connection:
        projects.add_to_project(connection, project, keyword)


def remove_from_project(context: Context, project: str, keyword: str) -> None:
    """The keyword stays tracked. A project is deleted with its last keyword."""
    with context.database.transaction() as connection:
        projects.remove_from_project(connection, project, keyword)
