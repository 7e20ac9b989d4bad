"""`bench crafter-score`: Crafter's official score, for the script of all achievements."""

from functools import partial

from agent_runtime.contracts import Findings
from agent_runtime.formats.figures import score
from agent_runtime_benchmarks.support.benchmark import RecordedBenchmark
from agent_runtime_benchmarks.support.cells import CellCache
from agent_runtime_benchmarks.support.improved_plans import PLAN_TASK, PlanSettings, before_and_after
from agent_runtime_benchmarks.support.tables import table
from agent_runtime_plugins.worlds.crafter.names import ACHIEVEMENTS


class CrafterScore(RecordedBenchmark):
    """Improves the built-in script for all 22 achievements from an empty bank, and gives Crafter's score."""

    name = "crafter-score"
    Settings = PlanSettings

    def measure(self, cells: CellCache) -> Findings:
        settings = self.settings
        with cells.scratch_runtime() as runtime:
            script = runtime.scripts.check("achievements") | {"horizon": settings.horizon}
        measure = partial(before_and_after, script, settings.improve_budget, settings)
        cell = cells.get("achievements", PLAN_TASK, settings.model_dump(), measure)
        figures = {
            side: {
                "score": cell[side]["score"]["mean"],
                "interval": cell[side]["score"]["interval"],
                "rates": {event: cell[side]["events"].get(event, 0) for event in ACHIEVEMENTS},
                "steps": steps,
            }
            for side, steps in (("untuned", 0), ("tuned", cell["steps"]))
        }
        scores = [
            (name, f"{side['steps']:,}", score(side["score"], side["interval"], "mean"))
            for name, side in figures.items()
        ]
        rates = [
            [event, *(f"{side['rates'][event]:.0%}" for side in figures.values())] for event in ACHIEVEMENTS
        ]
        tables = [
            table(("Skills", "Steps of tuning", "Score [95% interval]"), scores),
            table(("Achievement", *figures), rates),
        ]
        return Findings(figures, "\n\n".join(tables))
