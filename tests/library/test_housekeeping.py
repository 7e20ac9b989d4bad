import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import toys
from agent_runtime import AgentRuntimeError, BankError, Runtime
from agent_runtime.cli import app
from killing import was_killed
from latent_store.memory import Try
from toys import GO_RIGHT, WALK


def fill(runtime, task):
    """Gives it a skill with weights, a label, a demonstration and unlabelled episodes."""
    runtime.add_task(WALK | {"name": task})
    skill = runtime.register(task, latent=GO_RIGHT)
    runtime.collect(task, version=0, episodes=3)
    runtime.labels.add(runtime.archive.of(task)[0].id, "good")
    runtime.demonstrations.add(task, np.zeros((3, 2), np.float32), np.ones(3, int))
    [weights] = runtime.bank.files.add("weights", [task.encode()], ".zst")
    with runtime.bank.write() as transaction:
        revision = transaction.tasks.latest(skill.task).id
        transaction.skills.add(skill.lineage, GO_RIGHT, revision, "tuned", "", weights_file=weights)


def holdings(runtime, task):
    skills = [(skill.latent.tobytes(), skill.weights_file, skill.active) for skill in runtime.skills(task)]
    return skills, runtime.labels.of(task), runtime.demonstrations.of(task), runtime.history(task)


def size_of(runtime):
    return sum(map(runtime.bank.files.size, runtime.bank.files.names()))


def test_a_removed_task_is_out_of_use_until_it_is_restored(open_toy, location):
    runtime = open_toy(location)
    fill(runtime, "typo")
    before = holdings(runtime, "typo")
    runtime.continual.start("typo")
    with runtime.bank.write() as transaction:
        job = transaction.jobs.add("eval", "line.typo", {})
    planned = runtime.remove_task("typo", dry_run=True)
    assert (planned.skills, planned.episodes, planned.labels, planned.demonstrations) == (3, 3, 1, 1)
    assert (planned.jobs, planned.improving, planned.removed) == ([job.id], True, False)
    assert runtime.removed_tasks() == {} and runtime.remove_task("Typo").removed

    assert "typo" not in [entry.task.name for entry in runtime.tasks()]
    assert {skill.task for skill in runtime.skills()} == {"line.walk"}
    for use in (
        runtime.evaluate,
        runtime.skills,
        runtime.remove_task,
        lambda name: runtime.add_task(WALK | {"name": name}),
    ):
        with pytest.raises((AgentRuntimeError, BankError), match=r"task restore line\.typo"):
            use("typo")
    with runtime.bank.read() as transaction:
        assert (
            transaction.jobs.get(job.id).state == "cancelled" and transaction.improvements.next_up() is None
        )
    with pytest.raises(BankError, match=r"Did you mean 'line\.typo'"):
        runtime.restore_task("tpyo")

    runtime.restore_task("typo")
    assert holdings(runtime, "typo") == before
    with runtime.bank.read() as transaction:
        assert transaction.improvements.next_up().task == "line.typo"


def test_a_mistyped_task_leaves_the_plans(cli, write_yaml):
    def planned():
        return cli.json("plan", "wood")["steps"][0]["skill"]

    cli.text("task", "add", write_yaml("t.yaml", {"name": "wod", "prompt": "sleep", "provides": ["wood"]}))
    assert planned() == "crafter.wod"
    refused = cli.error("task", "remove", "wod")
    assert "Plans may use it to get wood" in refused and "--yes" in refused and planned() == "crafter.wod"
    assert cli.json("task", "remove", "wod", "--yes")["provides"] == ["wood"]
    assert planned() == "crafter.collect_wood"
    assert [entry["task"] for entry in cli.json("task", "list", "--removed")] == ["crafter.wod"]
    assert "restored" in cli.text("task", "restore", "wod") and planned() == "crafter.wod"
    assert "Removed" in CliRunner().invoke(app, ["task", "remove", "wod"], input="y\n").stdout
    assert "Would delete crafter.wod" in cli.text("bank", "prune", "--dry-run")
    assert cli.json("bank", "prune")["deleted_tasks"] == ["crafter.wod"]
    assert "not among the removed" in cli.error("task", "restore", "wod")
    assert "built in" in cli.error("task", "remove", "eat_cow", "--yes")


def test_a_prune_takes_feedback_only_when_asked_and_frees_what_its_dry_run_said(open_toy, location):
    runtime = open_toy(location)
    fill(runtime, "walk")
    fill(runtime, "typo")
    ours = holdings(runtime, "walk")
    theirs = holdings(runtime, "typo")
    last_episode = runtime.demonstrations.of("typo")[0].id
    with runtime.bank.write() as transaction:
        for skill in ("line.typo 1", "line.typos 1"):
            transaction.memory.add_tries("line", "f", skill, "step", [Try(1, 1, 1)])
    runtime.remove_task("typo")
    assert runtime.prune_bank(keep_megabytes=1).freed_bytes == 0

    for feedback in (False, True):
        size = size_of(runtime)
        planned = runtime.prune_bank(dry_run=True, feedback=feedback)
        assert size_of(runtime) == size
        done = runtime.prune_bank(feedback=feedback)
        assert done.freed == planned.freed and done.freed_bytes == size - size_of(runtime) > 0
        assert holdings(runtime, "walk") == ours and runtime.check_bank().faults == []
        if not feedback:
            assert "labels (1) and demonstrations (1)" in done.kept_tasks["line.typo"]
            runtime.restore_task("typo")
            assert holdings(runtime, "typo") == theirs
            runtime.remove_task("typo")
    assert done.deleted_tasks == ["line.typo"] and len(runtime.bank.files.names()) == 3
    with runtime.bank.read() as transaction:
        assert list(transaction.memory.tries("line", "f")) == [("line.typos 1", "step")]

    runtime.add_task(WALK | {"name": "typo"})
    runtime.collect("typo", episodes=1)
    assert len(runtime.skills("typo")) == 1 and runtime.archive.of("typo")[0].id > last_episode


def test_a_prune_spares_runs_and_files_that_are_in_use(open_toy):
    def stop(stage, done, total):
        if done == total:
            runtime.remove_task("walk")
            assert "still at work" in runtime.prune_bank(interrupted=True).kept_tasks["line.walk"]
            runtime.restore_task("walk")
            raise KeyboardInterrupt

    runtime = open_toy(progress=stop)
    with pytest.raises(KeyboardInterrupt):
        runtime.collect("walk", episodes=2)
    fresh, stale = runtime.bank.files.add("weights", [b"about to be named", b"forgotten"], ".zst")
    os.utime(runtime.bank.files.folder / stale, (0, 0))
    assert runtime.prune_bank().freed == {"tasks": 0, "episodes": 0, "leftovers": len(b"forgotten")}
    assert len(runtime.archive.of("walk")) == 2
    runtime.prune_bank(interrupted=True)
    assert runtime.bank.files.names() == [fresh]


def test_a_prune_creates_no_bank():
    with Runtime.open() as runtime:
        assert runtime.prune_bank().freed_bytes == 0
    assert not list(Path().iterdir())


def test_a_prune_that_is_killed_midway_loses_nothing(open_toy, location, bank_copy):
    runtime = open_toy(location)
    fill(runtime, "walk")
    fill(runtime, "typo")
    ours = holdings(runtime, "walk")
    theirs = holdings(runtime, "typo")
    runtime.remove_task("typo")
    runtime.close()

    def opened():
        return Runtime.open(copy, plugins=[toys])

    outcomes = set()
    for moment in itertools.count(1, 4):
        copy = bank_copy(str(moment))
        is_killed = was_killed(lambda: opened().prune_bank(feedback=True), moment)
        with opened() as after:
            assert after.check_bank().faults == [] and holdings(after, "walk") == ours
            outcomes.add((is_killed, bool(after.removed_tasks())))
            if after.removed_tasks():
                after.restore_task("typo")
                assert holdings(after, "typo") == theirs and len(after.archive.of("typo")) == 3
        if not is_killed:
            break
    assert outcomes == {(True, True), (True, False), (False, False)}
