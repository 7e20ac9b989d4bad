"""`compare`."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_runtime.cli import options, output
from agent_runtime.cli.request_options import from_request
from agent_runtime.cli.session import opened
from agent_runtime.requests.commands import CompareRequest

if TYPE_CHECKING:
    from agent_runtime.comparing.results import Comparison


@from_request
def compare(
    context: typer.Context,
    request: CompareRequest,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the CSV and the plot.")] = Path(
        "comparison"
    ),
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Compare optimizers, from each task's prompt, on the same episodes and seeds.

    No skill is stored. If it is stopped, the same command resumes it.
    """
    files = {"csv": out / "comparison.csv", "plot": out / "comparison.png"}
    with opened(context, workers, salvage=partial(_report, as_json, {})) as runtime:
        result = runtime.execute(
            request.model_copy(update={"save_csv": files["csv"], "save_plot": files["plot"]})
        )
    _report(as_json, files, result)


def _report(as_json: bool, files: dict[str, Path], result: Comparison) -> None:
    from agent_runtime.comparing import reports

    seeds = len(result.terms.seeds)
    sequential = result.terms.sequential
    if files:
        files = files | {"rounds_csv": reports.rounds_file(files["csv"])}
    if as_json:
        output.print_json(asdict(result) | {name: str(path) for name, path in files.items()})
        return
    for table in reports.tables(result):
        print(table.title)
        output.print_table(table.headings, table.rows)
        print()
    over = f"{seeds} training seeds" if seeds > 1 else "episodes. One training seed gives none overall"
    shares = "Mean gain and forgetting are shares" if sequential else "A mean gain is a share"
    print(f"Intervals are over {over}. {shares} of the untuned score.")
    for note in result.notes:
        output.say(note)
    if files:
        print(f"Wrote {files['csv']}, {files['rounds_csv']} and {files['plot']}")
