"""Draws the results page's plots from the result files: `python docs/plots.py`."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from agent_runtime_benchmarks.pgt import MEASURES
from agent_runtime_benchmarks.support.results import Results

FOLDER = Path(__file__).parent
COLOURS = {"early": "#8fb3d9", "id": "#1f4e82", "ood": "#c8501e"}


def draw_gains() -> None:
    rows = Results.read(FOLDER.parent / "benchmarks/results/pgt.jsonl").findings.figures["rows"]
    final = sorted((row for row in rows if row["measure"] == "id"), key=lambda row: row["relative"])
    places = {row["task"]: place for place, row in enumerate(final)}
    figure = Figure((7.5, 5.5), dpi=110, layout="constrained")
    axes = figure.subplots()
    for offset, (measure, colour) in zip((0.22, 0, -0.22), COLOURS.items(), strict=True):
        own = [row for row in rows if row["measure"] == measure]
        axes.errorbar(
            [row["relative"] for row in own],
            [places[row["task"]] + offset for row in own],
            xerr=[(row["interval"][1] - row["gain"]) / row["before"] for row in own],
            fmt="o",
            markersize=4,
            color=colour,
            label=MEASURES[measure][0],
        )
    axes.set_yticks(range(len(places)), [task.partition(".")[2] for task in places])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Gain over the untuned prompt, with 95% intervals")
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(FOLDER / "images/gains.png")


if __name__ == "__main__":
    draw_gains()
