"""Projects: named sets of keywords. A project exists while it has a keyword."""

from dataclasses import dataclass

from sqlalchemy import Connection, text

from hubbub.errors import NotFoundError
from hubbub.posts import Keyword
from hubbub.storage.keywords import fold_name, get_keyword_id, normalize_keyword_name


@dataclass(frozen=True)
class Project:
    name: str
    keywords: list[str]


def add_to_project(connection: Connection, project: str, keyword: str) -> None:
    statement = text("""
        INSERT INTO project_keywords
        SELECT :folded, coalesce(min(project), :project), :keyword_id
        FROM project_keywords WHERE folded_project = :folded ON CONFLICT DO NOTHING""")
    parameters = {
        "folded": fold_name(project, "project"),
        "project": normalize_keyword_name(project, "project"),
        "keyword_id": get_keyword_id(connection, keyword),
    }
    connection.execute(statement, parameters)


def remove_from_project(connection: Connection, project: str, keyword: str) -> None:
    statement = text(
        "DELETE FROM project_keywords WHERE (folded_project, keyword_id) = (:folded, :keyword_id)"
    )
    parameters = {
        "folded": fold_name(project, "project"),
        "keyword_id": get_keyword_id(connection, keyword),
    }
    if not connection.execute(statement, parameters).rowcount:
        raise NotFoundError(f"Keyword {keyword!r} is not in project {project!r}.")


def list_projects(connection: Connection) -> list[Project]:
    query = text("""
        SELECT min(project), array_agg(name ORDER BY folded)
        FROM project_keywords JOIN keywords ON id = keyword_id
        GROUP BY folded_project ORDER BY folded_project""")
    return [Project(*row) for row in connection.execute(query)]


def get_first_projects(connection: Connection) -> dict[str, str]:
    """Map each keyword that is in a project to the first of its projects, by name."""
    return {
        keyword: project.name
        for project in reversed(list_projects(connection))
        for keyword in project.keywords
    }


def get_project_keyword_ids(connection: Connection, project: str) -> list[int]:
    query = text("SELECT keyword_id FROM project_keywords WHERE folded_project = :folded")
    ids = list(connection.scalars(query, {"folded": fold_name(project, "project")}))
    if not ids:
        raise NotFoundError(f"There is no project {project!r}. Add a keyword to create it.")
    return ids


def get_project_keywords(
    connection: Connection, project: str, tracked_only: bool = False
) -> list[Keyword]:
    query = text("""
        SELECT name, nullif(query, '') FROM keywords
        WHERE id = ANY(:ids) AND (tracked OR NOT :tracked_only) ORDER BY folded""")
    parameters = {"ids": get_project_keyword_ids(connection, project), "tracked_only": tracked_only}
    return [Keyword(*row) for row in connection.execute(query, parameters)]
