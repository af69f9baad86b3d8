"""`hubbub track`, `untrack`, `keywords` and `projects`."""

from dataclasses import fields
from typing import Annotated

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.errors import InvalidInputError
from hubbub.formatting import format_count
from hubbub.rendering.terminal import print_rows, print_stderr

commands = typer.Typer()

NameArgument = Annotated[str, typer.Argument(help="A film, a brand, any name.")]
QueryOption = Annotated[
    str | None,
    typer.Option(help="What to match, in X's rule syntax. '' matches the name itself again."),
]
RematchOption = Annotated[
    bool, typer.Option("--rematch", help="Exclude the stored posts that no longer match.")
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Only count what --rematch would exclude and restore.")
]
AllOption = Annotated[
    bool, typer.Option("--all", help="Also untracked ones, such as those from replay --as.")
]


@commands.command("track")
def track_keyword(
    name: NameArgument,
    query: QueryOption = None,
    project: Annotated[str | None, typer.Option(help="Add it to this project.")] = None,
    rematch: RematchOption = False,
    dry_run: DryRunOption = False,
) -> None:
    """Track a keyword, or change its query."""
    from hubbub.services import keywords

    keywords.validate_keyword(name, query)
    with open_context() as context:
        if dry_run:
            preview = keywords.preview_rematch(context, name, query)
            excluded = format_count(preview.excluded_count, "post")
            print_stderr(
                f"--rematch would exclude {excluded} and restore {preview.restored_count:,}."
            )
            return
        result = keywords.track_keyword(context, name, query, project=project, rematch=rematch)
    keyword = result.keyword
    print_stderr(f"Tracking {keyword.name}" + (f": {keyword.query}" if keyword.query else "."))
    if rematch:
        excluded = format_count(result.excluded_count, "post")
        print_stderr(
            f"Excluded {excluded}. 'hubbub excluded' lists them; a wider query restores them."
        )
    if result.restored_count:
        print_stderr(f"Restored {format_count(result.restored_count, 'post')}.")


@commands.command("untrack")
def untrack_keyword(
    name: NameArgument,
    purge: Annotated[bool, typer.Option("--purge", help="Delete its stored posts too.")] = False,
    project: Annotated[str | None, typer.Option(help="Only remove it from this project.")] = None,
) -> None:
    """Stop tracking a keyword. Its stored posts are kept."""
    from hubbub.services import keywords, projects, retention
    from hubbub.settings import Settings

    if purge and project is not None:
        raise InvalidInputError("--purge deletes a keyword from every project. Omit --project.")
    if purge:
        retention.release_disk_reserve(Settings())
    with open_context() as context:
        if project is not None:
            projects.remove_from_project(context, project, name)
            print_stderr(f"Removed {name} from project {project}. It is still tracked.")
        elif purge:
            posts = format_count(keywords.purge_keyword(context, name), "post")
            print_stderr(f"Removed {name} and its {posts}.")
        else:
            keywords.untrack_keyword(context, name)
            print_stderr(f"No longer tracking {name}. Its posts are kept; --purge deletes them.")


@commands.command("keywords")
def list_keywords(
    include_untracked: AllOption = False,
    project: Annotated[str | None, typer.Option(help="Only this project's keywords.")] = None,
    format: FormatOption = OutputFormat.table,
) -> None:
    """List the tracked keywords."""
    from hubbub.services import keywords

    with open_context() as context:
        summaries = keywords.list_keywords(context, include_untracked, project)
    columns = [field.name for field in fields(keywords.KeywordSummary)]
    print_rows(map(vars, summaries), format, columns)


@commands.command("projects")
def list_projects(format: FormatOption = OutputFormat.table) -> None:
    """List the projects and their keywords."""
    from hubbub.services import projects

    with open_context() as context:
        rows = [
            {"project": p.name, "keywords": p.keywords} for p in projects.list_projects(context)
        ]
    print_rows(rows, format, ["project", "keywords"])
