"""`bank`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.session import opened
from agent_runtime.figures import counted

if TYPE_CHECKING:
    from latent_store.upkeep import Census

app = typer.Typer(no_args_is_help=True, help="Copy, back up and check a bank, even while it is in use.")
MOST_FAULTS_SHOWN = 50


def _contents(census: Census) -> str:
    skills, episodes = counted(census.rows["skills"], "skill"), counted(census.rows["episodes"], "episode")
    return f"{skills}, {episodes} and {counted(census.files, 'file')}"


@app.command()
def copy(
    context: typer.Context,
    destination: Annotated[str, typer.Argument(metavar="PATH_OR_URL", help="A new or empty bank.")],
    as_json: options.Json = False,
) -> None:
    """Copy the whole bank to another, such as one on PostgreSQL."""
    with opened(context) as runtime:
        census = runtime.copy_bank(destination)
    output.print_either(as_json, vars(census), f"Copied {_contents(census)} to {census.bank}")


@app.command()
def backup(
    context: typer.Context,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A new SQLite file. Its folder goes beside it.")
    ],
    as_json: options.Json = False,
) -> None:
    """Write the bank as it is at this moment. The backup is itself a bank."""
    copy(context, file, as_json)


@app.command()
def check(context: typer.Context, as_json: options.Json = False) -> None:
    """Verify the database, every skill and every file that it names. It exits with 1 on any fault."""
    with opened(context) as runtime:
        census = runtime.check_bank()
    verdict = f"Faults: {len(census.faults):,}." if census.faults else "It is sound."
    lines = [*census.faults[:MOST_FAULTS_SHOWN], f"{census.bank} has {_contents(census)}. {verdict}"]
    output.print_either(as_json, vars(census), "\n".join(map(output.printable, lines)))
    raise typer.Exit(1 if census.faults else 0)
