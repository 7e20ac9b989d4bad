import numpy as np
import pytest

from agent_runtime import AgentRuntimeError, BankError
from agent_runtime.contracts.seeds import TRAINING_SEEDS
from agent_runtime.runs.run import RunContext
from agent_runtime.runs.task_rollouts import TaskRollouts
from agent_runtime.tuning.search import challengers_for, race
from latent_store import CopiedFrom
from toys import GO_LEFT, GO_RIGHT, WALK


def add(runtime, name, latent, **keys):
    runtime.add_task(WALK | {"name": name} | keys)
    return runtime.register(name, latent=latent)


def raced(runtime, episodes, progress=lambda *_: None):
    """As `tune` runs one: within a run of its own. Gives the race and the episodes that the run holds."""
    bound_task = runtime.task_library.bound("walk", None)
    context = RunContext(runtime.bank, runtime.executor, progress, 1)
    with context.run({"command": "test", "episodes": episodes}, "walk") as run:
        found = race(TaskRollouts(run, bound_task), episodes)
        with runtime.bank.database.read() as view:
            query = "SELECT seed, variation, version FROM episodes JOIN batches ON batch_id = batches.id"
            played = view.exec_driver_sql(f"{query} WHERE run_id = {run.id}").all()
        return run.finish(lambda _: (found, played))


def test_another_tasks_skill_is_scored_and_nothing_is_registered(open_toy, location):
    runtime = open_toy(location)
    add(runtime, "dash", GO_RIGHT, horizon=3)
    result = runtime.evaluate("walk", skill="Dash", episodes=4)
    assert (result.task, result.skill, result.version, result.mean) == ("line.walk", "line.dash", 1, 10)
    assert runtime.evaluate("walk", skill="dash@0", episodes=8).mean < 10
    assert [(skill.version, skill.score) for skill in runtime.skills("walk")] == [(0, None)]
    assert runtime.skill("dash").score is None
    assert runtime.evaluate("walk", skill="walk@0", episodes=4).skill is None


def test_a_skill_that_cannot_be_scored_is_refused(open_toy, dump):
    runtime = open_toy()
    add(runtime, "dash", GO_RIGHT)
    before = dump()
    for options, cause in [
        ({"skill": "dsah"}, "Did you mean 'dash'"),
        ({"skill": "dash@7"}, "no version 7"),
        ({"skill": "dash@new"}, "TASK@N"),
        ({"skill": "dash", "version": 0}, "not both"),
        ({"skill": "dash", "backbone": "layered"}, "no skill for line.dash on layered"),
    ]:
        with pytest.raises((AgentRuntimeError, BankError), match=cause):
            runtime.evaluate("walk", **options)
    assert dump() == before


def test_scores_come_from_tunes_and_from_evaluations_that_are_no_smaller(open_toy):
    runtime = open_toy()
    tuned = runtime.tune("walk", optimizer="given", settings={"latent": GO_RIGHT.tolist()})
    assert [skill.score.mean for skill in runtime.skills("walk")] == [tuned.before, tuned.after]
    assert runtime.skill("walk").score.events["right"] == 10
    runtime.evaluate("walk", version=0, episodes=2)
    assert runtime.skill("walk", 0).score.mean == tuned.before
    runtime.add_task(WALK | {"horizon": 4})
    runtime.evaluate("walk", episodes=2)
    known = [(skill.score.mean, skill.score.task_revision) for skill in runtime.skills("walk")]
    assert known == [(tuned.before, 1), (4, 2)]


def test_a_search_finds_the_best_skill_and_stores_none(open_toy, location):
    runtime = open_toy(location)
    add(runtime, "dash", GO_RIGHT, prompt="run", reward={"never": 1})
    for number in range(4):
        add(runtime, f"flee{number}", GO_LEFT + np.float32(number / 10))
    result = runtime.search("walk")
    best, *others = result.ranking
    assert (best.task, best.version, best.mean) == (
        "line.dash",
        1,
        10,
    ) and "line.dash@1 beat" in result.verdict
    [own] = [placing for placing in others if placing.own]
    assert own.episodes == best.episodes and best.gain == pytest.approx(10 - own.mean)
    assert sum(placing.episodes for placing in result.ranking) == result.episodes == 160
    assert len(runtime.skills("walk")) == 1


def test_a_race_shares_training_starts_and_its_cost_does_not_grow_with_the_bank(open_toy):
    runtime = open_toy(task={"vary": [{"faulty_every": 2}]})
    found, played = raced(runtime, 40)
    assert (found.winner.version, found.episodes, played) == (0, 0, [])
    assert [placing.own for placing in runtime.search("walk").ranking] == [True]
    random = np.random.default_rng(0)
    for tasks in (range(1), range(1, 12)):
        for number in tasks:
            add(runtime, f"other{number}", random.normal(size=6))
        found, played = raced(runtime, 41)
        assert found.episodes == len(played) == 40
    assert len(found.ranking) == 1 + challengers_for(41) == 4
    assert all(seed in TRAINING_SEEDS for seed, _, _ in played)
    assert {variation for _, variation, _ in played} == {None, 1}
    assert {seed for seed, _, version in played if version == 0} == {seed for seed, _, _ in played}


def test_a_lead_that_may_be_luck_does_not_displace_the_tasks_own(open_toy):
    runtime = open_toy()
    own = runtime.skill("walk").latent
    add(runtime, "twin", own + np.array([0, 0, 0.03, 0, 0, 0], np.float32))
    results = [runtime.search("walk", episodes=16, seed=seed) for seed in range(12)]
    lucky = [result for result in results if any(placing.gain > 0 for placing in result.ranking)]
    assert lucky and sum(result.ranking[0].own for result in lucky) > len(lucky) / 2


def test_a_race_resumes_with_the_entrants_that_it_began_with(open_toy):
    runtime = open_toy()
    for number in range(3):
        add(runtime, f"other{number}", GO_RIGHT * np.float32(number + 1) / 30)
    unbroken, _ = raced(runtime, 40)

    def stop(stage, done, total):
        if total > 4 and done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        raced(runtime, 40, stop)
    add(runtime, "late", GO_RIGHT)
    resumed, played = raced(runtime, 40)
    assert resumed.ranking == unbroken.ranking and len(played) == 40


def test_a_transfer_is_recorded_once_and_outlives_its_source(open_toy, location):
    runtime = open_toy(location)
    add(runtime, "dash", GO_RIGHT)
    found, _ = raced(runtime, 16)
    assert found.params.version is None and found.params.latent.tobytes() == GO_RIGHT.tobytes()
    bound_task = runtime.task_library.bound("walk", None)
    with runtime.bank.write() as transaction:
        record = (found.winner, bound_task.lineage, bound_task.revision.id)
        assert [transaction.skills.transfer(*record), transaction.skills.transfer(*record)] == [1, 1]
    assert runtime.remove_task("dash").transfers == ["line.walk@1"]
    assert runtime.prune_bank().deleted_tasks == ["line.dash"]
    copy = runtime.skill("walk", 1)
    assert (copy.origin, copy.active, copy.copied_from) == ("transferred", False, CopiedFrom("line.dash", 1))
    assert copy.latent.tobytes() == GO_RIGHT.tobytes()
