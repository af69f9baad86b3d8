"""`hubbub alerts`."""

from typing import Annotated

import typer

from hubbub.cli.options import (
    FormatOption,
    KeywordsArgument,
    OutputFormat,
    ProjectOption,
    SinceOption,
    UntilOption,
    ZoneOption,
    open_context,
)
from hubbub.rendering.terminal import print_rows

commands = typer.Typer()

LimitOption = Annotated[int | None, typer.Option(min=1, help="Show only this many, newest first.")]


@commands.command("alerts")
def show_alerts(
    keywords: KeywordsArgument = None,
    since: SinceOption = None,
    until: UntilOption = None,
    tz: ZoneOption = "UTC",
    project: ProjectOption = None,
    limit: LimitOption = None,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Past alerts and what drove them, newest first."""
    from hubbub.rendering.report import print_alerts
    from hubbub.services.alerts import ALERT_COLUMNS, build_alert_rows, get_alerts, refresh_alerts
    from hubbub.services.filters import build_mention_filter

    mention_filter = build_mention_filter(keywords, since, until, tz, project=project)
    with open_context() as context:
        refresh_alerts(context)  # a correction or an interrupted replay may have left changes
        alerts = get_alerts(context, mention_filter, limit)
    if format == OutputFormat.table:
        print_alerts(alerts, tz)
    else:
        print_rows(build_alert_rows(alerts, tz), format, list(ALERT_COLUMNS))
