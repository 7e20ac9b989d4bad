"""Takes each request to the code that carries it out. Planning and comparing are slow to import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from agent_runtime.config import Config
from agent_runtime.contracts import Split
from agent_runtime.formats import user_files
from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.prompt_skills import ensure_prompt_skill
from agent_runtime.library.skills import SkillLibrary
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.media import outputs
from agent_runtime.registry.catalog import Catalog
from agent_runtime.requests import arguments
from agent_runtime.requests.base import Request
from agent_runtime.requests.commands import (
    CollectRequest,
    CompareRequest,
    EvalRequest,
    ImproveRequest,
    PlanGoalRequest,
    RunRequest,
    SearchRequest,
    TrainingRequest,
    TuneRequest,
)
from agent_runtime.runs.run import RunContext
from agent_runtime.tuning import evaluation, search, tune
from agent_runtime.tuning.evaluation import Evaluation
from agent_runtime.tuning.results import TuneResult
from agent_runtime.tuning.search import SearchResult

if TYPE_CHECKING:
    from agent_runtime.comparing.results import Comparison
    from agent_runtime.planning.improve import ImproveResult
    from agent_runtime.planning.plan import PlanResult
    from agent_runtime.planning.results import RunResult


class Commands:
    """A method for each request's `command`. Output files are checked before the work begins."""

    def __init__(
        self, config: Config, catalog: Catalog, tasks: TaskLibrary, skills: SkillLibrary, context: RunContext
    ) -> None:
        self._config = config
        self._catalog = catalog
        self._tasks = tasks
        self._skills = skills
        self._context = context

    def execute(self, request: Request) -> Any:
        try:
            return getattr(self, request.command)(request)
        finally:
            if isinstance(request, TrainingRequest | CompareRequest):
                self._catalog.drop_altered_backbones()

    def tune(self, request: TuneRequest) -> TuneResult:
        self._context.executor.warm_up()
        return tune.tune(request, self._tasks, self._skills, self._catalog, self._config, self._context)

    def eval(self, request: EvalRequest) -> Evaluation:
        self._context.executor.warm_up()
        bound_task = self._tasks.bound(request.task, request.backbone, needs_reward=request.needs_reward)
        if skill := self._skills.to_score(bound_task, request):
            bound_task = ensure_prompt_skill(self._context.bank, bound_task)
        else:
            bound_task, skill = self._skills.open(bound_task, request.version, request.split)
        return evaluation.evaluate(request, bound_task, skill, self._context, self._config.report_episodes)

    def search(self, request: SearchRequest) -> SearchResult:
        self._context.executor.warm_up()
        bound_task = self._tasks.bound(request.task, request.backbone, needs_reward=request.needs_reward)
        bound_task, own = self._skills.open(bound_task, None)
        return search.search(request, bound_task, own, self._context)

    def collect(self, request: CollectRequest) -> Evaluation:
        arguments.video_destination(request.save_clip)
        bound_task = self._tasks.bound(request.task, request.backbone)
        if request.save_clip is not None:
            self.require_pictures(bound_task, request.split)
        bound_task, skill = self._skills.open(bound_task, request.version, request.split)
        return evaluation.collect(request, bound_task, skill, self._context)

    def compare(self, request: CompareRequest) -> Comparison:
        from agent_runtime.comparing import plot, reports, runner

        arguments.destination(request.save_csv, [".csv"])
        arguments.destination(request.save_plot, user_files.PLOT_SUFFIXES)
        result = runner.compare(
            request, self._tasks, self._catalog, self._config.report_episodes, self._context
        )
        with outputs.keeping(result):
            if request.save_csv is not None:
                reports.save_csv(request.save_csv, result)
            if request.save_plot is not None:
                plot.save_plot(request.save_plot, result)
        return result

    def plan(self, request: PlanGoalRequest) -> PlanResult:
        from agent_runtime.planning.plan import plan_goal

        return plan_goal(request, self._context.bank, self._tasks, self._catalog)

    def run(self, request: RunRequest) -> RunResult:
        from agent_runtime.planning.run import run_script
        from agent_runtime.planning.scripts import Scripts

        arguments.video_destination(request.save_video)
        scripts = Scripts(self._context.bank, self._tasks, self._catalog)
        compiled = scripts.compiled(
            request.script, request.planner, request.backbone, request.untuned, request.memory
        )
        if request.save_video is not None:
            outputs.require_pictures(self._context.executor, compiled.spec())
        result = run_script(request, compiled, self._context)
        if request.save_video is not None:
            with outputs.keeping(result):
                scripts.save_video(result.id, request.save_video)
        return result

    def improve(self, request: ImproveRequest) -> ImproveResult:
        from agent_runtime.planning.improve.loop import improve

        self._context.executor.warm_up()
        return improve(request, self._tasks, self._catalog, self._config, self._context)

    def require_pictures(self, bound_task: BoundTask, split: Split) -> None:
        look = outputs.FirstPicture(bound_task.task.variant(split).setup)
        outputs.require_pictures(self._context.executor, bound_task.spec_for(look))
