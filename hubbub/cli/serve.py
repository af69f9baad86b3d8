"""`hubbub serve`."""

from typing import Annotated

import typer

from hubbub.cli.options import open_context
from hubbub.rendering.terminal import print_stderr

commands = typer.Typer()

HostOption = Annotated[
    str, typer.Option(help="Any address but loopback needs HUBBUB_DASHBOARD_TOKEN.")
]
PortOption = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="Default: 8420 or, if that is in use, a free port."),
]


@commands.command("serve")
def run_server(host: HostOption = "127.0.0.1", port: PortOption = None) -> None:
    """Serve the dashboard and its JSON API."""
    from hubbub.web.settings import DashboardSettings

    DashboardSettings().validate_bind_address(host)  # before the slow imports and database start
    from hubbub.web.server import serve_dashboard

    with open_context() as context, serve_dashboard(context, host, port) as dashboard:
        print_stderr(f"The dashboard is at {dashboard.url} (Ctrl-C stops it).")
        dashboard.wait_for_interrupt()
