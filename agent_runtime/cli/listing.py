"""`plugins`."""

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.session import opened


def plugins(context: typer.Context, as_json: options.Json = False) -> None:
    """List the installed plugins, and why any failed to load."""
    with opened(context) as runtime:
        found = runtime.plugins()
    if as_json:
        output.print_json([vars(info) for info in found])
    else:
        rows = [
            (info.kind, info.name, f"FAILED: {info.error}" if info.error else info.summary) for info in found
        ]
        output.print_table(("Kind", "Name", "About"), rows)
