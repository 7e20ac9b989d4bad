"""The learning curve of a skill, through every tuning run that led to it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agent_runtime.formats import user_files
from latent_store import Skill

TRAINING_COLOUR = "#4a76ad"


def save_curve(
    path: Path, skill: Skill, versions: Sequence[Skill], evaluation: Mapping[str, Any] | None
) -> None:
    """`evaluation` holds the fields of an `Evaluation`."""
    figure = Figure((7, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    runs = _ancestry(skill, versions)
    spent = 0
    rounds = []
    averages = []
    reports = []
    for tuned in runs:
        reports.append((spent, tuned.details["start"]))
        for report in tuned.details["rounds"]:
            rounds.append((spent, report["mean"]))
            averages.append((spent, report.get("moving_average") or report))
            spent += report["episodes"]
        reports.append((spent, tuned.details["candidate"]))
        if tuned.details["candidate"]:
            lost = tuned.details["trial"] and not tuned.details["trial"]["won"]
            note = f"version {tuned.version}" + (" (lost its trial)" if lost else "")
            place = (spent, tuned.details["candidate"]["mean"])
            axes.annotate(note, place, (-8, 8), textcoords="offset points", ha="right", fontsize=9)
    _draw_training(axes, rounds, averages)
    _draw(axes, reports, "Report seeds, before and after", fmt="s", color="#c8501e")
    if evaluation is not None:
        label = f"This evaluation ({evaluation['split']}, {evaluation['episodes']} episodes)"
        _draw(axes, [(spent, evaluation)], label, fmt="D", color="#2a7f4f")

    metric = evaluation["metric"] if evaluation else skill.details.get("metric")
    axes.set_title(f"{skill.task}, version {skill.version}", parse_math=False)
    axes.set_xlabel("Training episodes")
    axes.set_ylabel(f"{'Success rate' if metric == 'success' else 'Mean reward'} (95% interval)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    if axes.has_data():
        axes.legend(frameon=False, fontsize=9)
    else:
        note = (
            "No score was measured: there was no reward, or no trial."
            if runs
            else "No `tune` in this bank led to this version."
        )
        axes.text(0.5, 0.5, note, ha="center", transform=axes.transAxes)
    with user_files.replacing(path, user_files.PLOT_SUFFIXES) as unfinished:
        figure.savefig(unfinished)


def _ancestry(skill: Skill, versions: Sequence[Skill]) -> list[Skill]:
    chain: list[Skill] = []
    revision = skill.task_revision  # An earlier one's scores may be on another scale.
    while skill.origin == "tuned" and skill.parent is not None and skill.task_revision == revision:
        if "goal" not in skill.details:  # What `improve` made was scored in a plan, on another scale.
            chain.insert(0, skill)
        skill = versions[skill.parent]
    return chain


def _draw_training(axes: Axes, rounds: list[tuple[int, Any]], averages: list[tuple[int, Any]]) -> None:
    averages = [(spent, point) for spent, point in averages if point["mean"] is not None]
    if averages:
        episodes = [spent for spent, _ in averages]
        lows, highs = zip(*(point["interval"] or (point["mean"],) * 2 for _, point in averages), strict=True)
        means = [point["mean"] for _, point in averages]
        axes.plot(episodes, means, color=TRAINING_COLOUR, label="Training, moving average")
        axes.fill_between(episodes, lows, highs, color=TRAINING_COLOUR, alpha=0.15, linewidth=0)
        scores = [mean for _, mean in rounds if mean is not None]
        axes.plot(episodes, scores, ".", color=TRAINING_COLOUR, alpha=0.4, label="Training, each round")


def _draw(axes: Axes, points: list[tuple[int, Any]], label: str, **style: Any) -> None:
    points = [(spent, point) for spent, point in points if point and point["mean"] is not None]
    if points:
        means = [point["mean"] for _, point in points]
        lows, highs = zip(*(point["interval"] or (point["mean"],) * 2 for _, point in points), strict=True)
        below = [max(0, mean - low) for mean, low in zip(means, lows, strict=True)]
        above = [max(0, high - mean) for mean, high in zip(means, highs, strict=True)]
        axes.errorbar([spent for spent, _ in points], means, (below, above), label=label, capsize=3, **style)
