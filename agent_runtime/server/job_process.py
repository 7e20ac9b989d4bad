"""One attempt at a job, in a process of its own: `python -m agent_runtime.server.job_process JSON`."""

import json
import logging
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agent_runtime.config import Config
from agent_runtime.contracts.errors import describe
from agent_runtime.contracts.texts import printable_lines
from agent_runtime.registry.plugin_host import PluginHost
from agent_runtime.requests.base import Request
from agent_runtime.requests.commands import JOBS, IdleTuneRequest, VideoRequest
from agent_runtime.rollouts.processes import tied_to_parent
from agent_runtime.runtime import Runtime
from agent_runtime.server import caller_warnings
from agent_runtime.server.videos import comparison_file
from latent_store import Bank, BankError, ConflictError, JobRecord, Transaction

SECONDS_BETWEEN_REPORTS = 0.5
NICENESS = 10


class _Attempt:
    def __init__(self, bank: Bank, job: JobRecord, warnings: list[str]) -> None:
        """`warnings` grows as the job logs them."""
        self._warnings = warnings
        self._bank = bank
        self._job = job
        self._last_report = -SECONDS_BETWEEN_REPORTS
        self._progress = job.progress or {}

    def carry_out(self, config_file: str | None, workers: int) -> None:
        job = self._job
        try:
            config = Config() if config_file is None else Config.load(config_file)
            with Runtime(
                config,
                self._bank.location,
                workers,
                self._report,
                PluginHost(files=config.plugin_files()),
                remote=True,
                on_finish=lambda transaction, result: self._succeed(transaction, asdict(result)),
                on_turn=self._note_turns,
            ) as runtime:
                request = _request_of(job)
                if isinstance(request, VideoRequest):
                    self._film(runtime, request)
                else:
                    runtime.execute(request)
        except (Exception, SystemExit) as error:
            with self._bank.write() as transaction:
                transaction.jobs.warn(job, self._warnings)
                transaction.jobs.fail(
                    job, printable_lines(str(error) if isinstance(error, BankError) else describe(error))
                )

    def _succeed(self, transaction: Transaction, result: dict[str, Any]) -> None:
        """In the very write that promotes, so a job that is cancelled or run again cannot promote."""
        self._require_running(transaction)
        transaction.jobs.succeed(self._job, result)

    def _note_turns(self, transaction: Transaction, turns: Sequence[Any]) -> None:
        self._require_running(transaction)
        # Without their rounds, since progress is written twice a second.
        self._progress["turns"] = [asdict(turn) | {"rounds": []} for turn in turns]
        transaction.jobs.report(self._job, self._progress)

    def _require_running(self, transaction: Transaction) -> None:
        if not transaction.jobs.warn(self._job, self._warnings):
            raise ConflictError(f"Job {self._job.id} is no longer this process's to finish.")

    def _report(self, stage: str, done: int, total: int) -> None:
        if done in (0, total) or time.monotonic() - self._last_report > SECONDS_BETWEEN_REPORTS:
            self._last_report = time.monotonic()
            self._progress |= {"stage": stage, "done": done, "total": total}
            with self._bank.write() as transaction:
                transaction.jobs.report(self._job, self._progress)

    def _film(self, runtime: Runtime, request: VideoRequest) -> None:
        backbone = request.backbone
        self._report("Filming", 0, 1)
        skill = runtime.skill(request.task, request.version, backbone=backbone)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "video.mp4")
            runtime.save_video(
                skill.task, file, before=skill.parent or 0, after=skill.version, backbone=backbone
            )
            self._bank.files.put(comparison_file(skill), file.read_bytes())
        with self._bank.write() as transaction:
            self._succeed(
                transaction, {"task": skill.task, "backbone": skill.backbone, "version": skill.version}
            )


def _request_of(job: JobRecord) -> Request:
    model = IdleTuneRequest if job.continual and job.kind == "tune" else JOBS[job.kind]
    return model.of(job.request | ({"task": job.task} if "task" in model.model_fields else {}))


def _main(job: int, attempt: int, config: str | None, workers: int) -> None:
    os.nice(NICENESS)  # The host's requests come first.
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    logging.getLogger("agent_runtime").setLevel(logging.INFO)
    store = Bank(os.environ["AGENT_RUNTIME_BANK"])
    with store.read() as transaction:
        record = transaction.jobs.get(job)
    if (record.state, record.attempts) == ("running", attempt):
        with caller_warnings.collected() as warnings:
            _Attempt(store, record, warnings).carry_out(config, workers)


if __name__ == "__main__":
    with tied_to_parent():
        _main(**json.loads(sys.argv[1]))
