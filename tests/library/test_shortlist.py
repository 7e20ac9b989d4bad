import numpy as np
import pytest

from agent_runtime.contracts import Task
from agent_runtime.library.shortlist import centred_cosines, expected_rewards, shortlist, task_similarity
from latent_store import Score
from latent_store.skills import SkillSummary
from toys import WALK


def test_expected_rewards_weigh_each_skills_events_a_step():
    task = Task.model_validate(WALK | {"reward": {"right": 2, "custom": -1}})

    def summary(events, **keys):
        return SkillSummary(0, "", 0, True, (None, None), WALK | keys, events)

    summaries = [
        summary({"right": 8, "custom": 1}),
        summary({"left": 1, "custom": 6}, horizon=20),
        summary({"right": 5}),  # Its `custom` was never computed, and counts as the others' mean.
        summary(None),
        summary({"right": 5}, world="other"),
    ]
    expected = [1.6 - 0.1, -0.3, 1 - 0.2, np.nan, np.nan]
    np.testing.assert_allclose(expected_rewards(task, ["left", "right"], summaries), expected)


def test_similarity_adds_reward_set_up_and_prompt():
    first = {"world": "w", "reward": {"a": 3, "b": 4}, "setup": {"id": "x", "wind": 30}, "prompt": "get wood"}
    second = {"world": "w", "reward": {"a": 1}, "setup": {"id": "x", "wind": 10}, "prompt": "Get stone"}
    assert task_similarity(first, second) == pytest.approx(2 * 0.6 + (1 + 0.5) / 2 + 1 / 3)
    assert task_similarity(first, first) == pytest.approx(4)
    assert task_similarity(first, first | {"reward": {"a": -3, "b": -4}}) == pytest.approx(0)


def test_cosines_ignore_what_all_latents_share():
    shared = np.full(2, 100)
    others = [shared + offset for offset in ([2, 0], [-3, 0], [0, 1], [0, -1])]
    np.testing.assert_allclose(centred_cosines(shared + np.array([1, 0]), others), [1, -1, 0, 0], atol=1e-9)


def test_each_sign_names_a_skill_among_many(open_toy, location):
    runtime = open_toy(location)
    random = np.random.default_rng(0)
    own = runtime.skill("walk")

    def add(name, latent=None, events=None, **keys):
        runtime.add_task(WALK | {"name": name, "reward": {"left": 1}} | keys)
        skill = runtime.register(name, latent=random.normal(size=6) if latent is None else latent)
        with runtime.bank.write() as transaction:
            transaction.skills.set_score(skill.lineage, 1, Score(0, None, "mean", 1, events or {"left": 1}))
        return skill

    earner = add("earner", events={"right": 9})
    add("same_aim", reward={"right": 1})
    add("near", own.latent + np.float32(0.001))
    add("removed", events={"right": 10}, reward={"right": 1})
    runtime.remove_task("removed")
    for number in range(8):
        add(f"other{number}")
    bound_task = runtime.task_library.bound("walk", None)
    found = shortlist(runtime.bank, bound_task, own, 3)
    assert [skill.task for skill in found] == ["line.earner", "line.same_aim", "line.near"]
    add("copy", earner.latent)
    latents = [skill.latent.tobytes() for skill in shortlist(runtime.bank, bound_task, own, 100)]
    assert len({*latents, own.latent.tobytes()}) == len(latents) + 1 == 12
