"""Stores a draft's skills, and makes them the plan's."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from agent_runtime.library.bound_task import BoundTask
from agent_runtime.library.prompt_skills import ensure_prompt_skill
from agent_runtime.library.tasks import TaskLibrary
from agent_runtime.planning import scoring
from agent_runtime.planning.improve.drafts import Draft
from agent_runtime.planning.improve.results import TurnReport
from agent_runtime.planning.script_compiler import CompiledScript
from latent_store import Bank, Transaction


@dataclass(frozen=True)
class StorableDraft:
    """A draft whose tasks and files are in the bank, so that one short write stores the rest."""

    draft: Draft
    compiled: CompiledScript
    bound_tasks: Mapping[str, BoundTask]
    weights_files: Mapping[str, str | None]

    @classmethod
    def of(cls, draft: Draft, compiled: CompiledScript, bank: Bank, tasks: TaskLibrary) -> "StorableDraft":
        bound_tasks = {
            task: ensure_prompt_skill(bank, tasks.bound(task, compiled.backbone_name))
            for task in {*compiled.work.skill_table.by_task(), *(o.task for o in draft.origins.values())}
        }
        files = {task: params.store_weights(bank.files) for task, params in draft.params.items()}
        return cls(draft, compiled, bound_tasks, files)

    def store(
        self,
        transaction: Transaction,
        report: TurnReport,
        optimizer: str,
        details: dict[str, Any],
        becomes_active: bool,
    ) -> TurnReport:
        """Its skills, and a new version of the plan if it was kept. It returns the report, completed."""
        plan = self.compiled.plan
        script = self.compiled.work.script
        if report.kept and transaction.plans.newest(plan.key, plan.fingerprint) != plan:
            reason = f"{report.reason} But the plan was changed meanwhile, and stays so."
            report = replace(report, kept=False, reason=reason)
        details = details | {
            "goal": script.goal,
            "script": script.name,
            "source": "reward",
            "metric": scoring.metric_of(script),
            "rounds": [asdict(one) for one in report.rounds],
            "trial": report.trial and asdict(report.trial),
            "start": report.before and asdict(report.before),
            "candidate": report.after and asdict(report.after),
            "provenance": self.compiled.provenance.record,
        }
        versions = self._store_skills(transaction, report.reason, optimizer, details)
        is_active = (
            report.kept
            and becomes_active
            and all(
                transaction.skills.promote(
                    self.bound_tasks[task].lineage, version, report.reason, self.draft.origins[task].version
                )
                for task, version in versions.items()
            )
        )
        if report.kept and (plan.version or not is_active):
            self._store_plan(transaction, versions)
        return replace(report, versions=versions)

    def _store_skills(
        self, transaction: Transaction, reason: str, optimizer: str, details: dict[str, Any]
    ) -> dict[str, int]:
        """As inactive versions of their tasks, which it returns."""
        versions = {}
        for task in sorted(self.draft.params.keys() & self.bound_tasks.keys()):
            bound_task = self.bound_tasks[task]
            lineage, revision = bound_task.lineage, bound_task.revision.id
            origin = self.draft.origins[task]
            source = transaction.skills.get(self.bound_tasks[origin.task].lineage, origin.version)
            versions[task] = parent = transaction.skills.transfer(source, lineage, revision)
            latent, file = self.draft.params[task].latent, self.weights_files[task]
            if (latent.tobytes(), file) != (source.latent.tobytes(), source.weights_file):
                versions[task] = transaction.skills.add(
                    lineage,
                    latent,
                    revision,
                    "tuned",
                    reason,
                    parent=parent,
                    optimizer=optimizer,
                    details=details,
                    weights_file=file,
                )
        return versions

    def _store_plan(self, transaction: Transaction, versions: Mapping[str, int]) -> None:
        """It names the version of every skill, so that no later promotion can spoil it."""
        compiled = self.compiled
        skill_table = self.draft.applied_to(compiled.work.skill_table)
        played = {task: skill_ref.version or 0 for task, skill_ref in skill_table.by_task().items()}
        transaction.plans.add(
            replace(
                compiled.plan,
                version=compiled.plan.version + 1,
                name=compiled.work.script.name,
                skills=played | dict(versions),
                covering=list(skill_table.covering),
                ignored_needs=list(skill_table.ignored_needs),
            )
        )
