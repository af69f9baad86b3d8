"""`hubbub demo`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.replay import run_replay
from hubbub.rendering.terminal import print_stderr

if TYPE_CHECKING:
    from hubbub.services.context import Context

commands = typer.Typer()

KafkaOption = Annotated[
    bool, typer.Option("--kafka", help="Go through HUBBUB_KAFKA and a Faust worker.")
]
ServeOption = Annotated[
    bool | None, typer.Option(help="End on the dashboard. Default: in a terminal.")
]


@commands.command("demo")
def run_demo(kafka: KafkaOption = False, serve: ServeOption = None) -> None:
    """Replay a made-up film launch into a database of its own, and show the results."""
    from hubbub.services.context import open_context
    from hubbub.services.demo import COMPETITOR, FILM, build_demo_settings, prepare_demo
    from hubbub.services.replay import ReplayOptions
    from hubbub.settings import Settings

    settings = build_demo_settings(Settings(), kafka)
    print_stderr(
        f"The launch week of '{FILM.name}'. The films, the accounts and every post are made up."
    )
    with open_context(settings) as context:
        with prepare_demo(context) as archive:
            options = ReplayOptions([FILM.name, COMPETITOR.name], wait=True)
            run_replay(context, [str(archive)], options)
        _print_results(context, FILM.name)
        if sys.stdout.isatty() if serve is None else serve:
            from hubbub.web.server import serve_dashboard

            with serve_dashboard(context) as dashboard:
                print_stderr(f"The dashboard is at {dashboard.url}. Ctrl-C stops it.")
                dashboard.wait_for_interrupt()


def _print_results(context: Context, keyword: str) -> None:
    from hubbub.rendering.report import print_alerts, print_report_tables
    from hubbub.services.alerts import get_alerts
    from hubbub.services.filters import build_mention_filter
    from hubbub.services.reports import get_report

    mention_filter = build_mention_filter(keyword)
    print_stderr("")
    print_report_tables(get_report(context, mention_filter))
    print_alerts(get_alerts(context, mention_filter))
    home = shlex.quote(str(context.settings.home))
    print_stderr(f"Try other commands on it: HUBBUB_HOME={home} hubbub ...")
