import numpy as np
import pytest

import toy_crafting
import toys
from agent_runtime import AgentRuntimeError, Runtime
from agent_runtime.contracts import Optimizer, Schedule
from agent_runtime.planning import scoring
from agent_runtime.planning.improve import critic
from agent_runtime_plugins.backbones.crafter_small.pretraining.view import View
from agent_runtime_plugins.worlds.crafter.world import CrafterWorld
from latent_store import ConflictError

NINE_ORE = {"steps": [{"obtain": {"ore": 9}}]}


def given(action):
    return {"optimizer": "given", "settings": {"latent": toy_crafting.always(action).tolist()}}


def test_the_failing_step_is_found_and_kept_only_if_the_plan_does_better(open_smithy):
    runtime = open_smithy()
    runtime.register("dig", latent=toy_crafting.always(toy_crafting.CHOP))
    useless = runtime.improve("ore", **given(toy_crafting.DRINK))
    assert (useless.task, useless.blame[0].failures, useless.promoted, useless.version) == (
        "smithy.dig",
        24,
        False,
        2,
    )
    mended = runtime.improve("ore", **given(toy_crafting.DIG))
    assert (mended.before, mended.after, mended.promoted, runtime.skill("dig").version) == (0, 1, True, 4)
    assert not runtime.improve("ore", skill="chop", **given(toy_crafting.DIG)).promoted
    runtime.save_plot("dig", "curve.png")
    with pytest.raises(AgentRuntimeError, match="Unknown skill of this plan 'drink'"):
        runtime.improve("ore", skill="drink")


def test_a_skill_that_would_spoil_its_task_is_the_plans_alone(open_smithy):
    runtime = open_smithy(["chop"])
    runtime.add_task(
        {"name": "dig", "prompt": "dig", "horizon": 4, "provides": ["ore"], "reward": {"chop": 1}}
    )
    runtime.register("dig", latent=toy_crafting.always(toy_crafting.CHOP))
    result = runtime.improve("ore", **given(toy_crafting.DIG))
    assert (result.promoted, result.version, result.plan_version, runtime.skill("dig").version) == (
        True,
        2,
        1,
        1,
    )
    assert runtime.plan("ore").steps[-1].version == 2


def test_pgt_speeds_up_a_step_that_had_only_a_prompt(open_smithy):
    runtime = open_smithy(["chop"])
    result = runtime.improve("9 ore", rounds=4, episodes=64)
    assert result.promoted and runtime.task("dig").task.provides == ["ore"]
    assert runtime.plan("ore").steps[-1].version == 1
    assert runtime.archive.of("dig") == []


def test_a_budget_tunes_all_skills_for_this_plan_alone(open_smithy):
    runtime = open_smithy([])
    script = NINE_ORE | {"horizon": 24}
    result = runtime.improve(script, budget=500)
    assert result.before < 0.5 and result.after > 0.8 and result.episodes_used <= 500
    assert result.episodes_used == sum(turn.episodes for turn in result.turns) < result.steps_used
    assert result.turns[0].versions == result.skills == {"smithy.chop": 1, "smithy.dig": 1}
    assert [skill.version for skill in runtime.skills() if skill.active] == [0, 0]

    def versions(script, **options):
        return {row.version for row in runtime.run(script, episodes=2, **options).activities} - {None}

    assert versions(NINE_ORE) == {1} and versions(NINE_ORE, untuned=True) == {0}
    assert versions({"steps": [{"obtain": "ore"}]}) == {0}
    runtime.register("dig", latent=toy_crafting.always(toy_crafting.DRINK))
    assert versions(NINE_ORE) == {1}
    assert runtime.remove_task("dig", dry_run=True).plans == ["script"]
    assert runtime.scripts.undo_improvement("9 ore") == 0
    assert versions(NINE_ORE) == {0, 2}
    with pytest.raises(ConflictError, match="no improvement to undo"):
        runtime.scripts.undo_improvement(NINE_ORE)


def test_an_item_is_run_by_the_plan_that_was_improved_for_it(cli):
    with Runtime.open() as runtime:
        improved = runtime.scripts.compiled(
            runtime.scripts.of_goal("table", None, None), None, None, False, False
        )
        named = runtime.scripts.compiled("Table", None, None, False, False)
        assert named.plan.key == improved.plan.key
    assert cli.json("run", "wood", "--episodes", 2)["success_rate"] == 1


def test_a_pruned_task_leaves_the_plans_that_played_it(open_smithy):
    runtime = open_smithy(["chop"])
    assert runtime.improve("9 ore", budget=200, skill="dig", **given(toy_crafting.DIG)).plan_version == 1
    runtime.remove_task("dig")
    runtime.prune_bank()
    runtime.add_task({"name": "dig", "prompt": "dig", "provides": ["ore"]})
    assert runtime.plan("9 ore").steps[-1].version == 0


def test_a_skill_is_credited_with_what_happens_after_it(open_smithy):
    """Only wood that the first step happens to chop lets the second succeed in time."""
    runtime = open_smithy([])
    runtime.add_task({"name": "idle", "prompt": "idle"})
    runtime.register("idle", latent=toy_crafting.always(toy_crafting.DRINK))
    last = {"skill": "idle", "version": 1, "until": {"wood": 5}, "max_steps": 1}
    result = runtime.improve({"steps": [{"prompt": "get ready", "max_steps": 8}, last]}, budget=600)
    assert result.task == "smithy.prompt_get_ready" and result.after > result.before + 0.5
    assert "smithy.idle" not in result.skills


def test_a_script_is_improved_by_what_it_is_judged_by(open_smithy, write_yaml):
    open_smithy([])
    script = {"judged_by": {"reward": {"Chop": -1}}, "steps": [{"prompt": "rest", "max_steps": 9}]}
    write_yaml("rest.yaml", script)
    runtime = open_smithy([])
    result = runtime.improve("rest.yaml", budget=400)
    assert result.metric == "mean" and result.before < -2 and result.after > result.before + 1
    assert runtime.run("rest.yaml", episodes=24).score.mean == pytest.approx(result.after)
    with pytest.raises(AgentRuntimeError, match="Unknown event 'wood'"):
        runtime.scripts.check(script | {"judged_by": {"achievements": ["wood"]}})


@pytest.mark.parametrize(
    "optimizer", [{"optimizer": "cma-es"}, {"settings": {"direction": "search", "spread": 1}}]
)
def test_an_optimizer_that_only_plays_keeps_to_the_budget(open_smithy, optimizer):
    result = open_smithy(["chop"]).improve(NINE_ORE | {"horizon": 24}, budget=700, skill="dig", **optimizer)
    assert result.episodes_used <= 700 and result.after > result.before


def test_a_need_that_does_harm_is_ignored(open_smithy):
    runtime = open_smithy()
    runtime.register("drink", latent=toy_crafting.always(toy_crafting.CHOP))  # So thirst only wastes time.
    script = {"setup": {"inventory": {"water": 2}}, "horizon": 20, "steps": [{"obtain": {"ore": 9}}]}
    result = runtime.improve(script, budget=1200, rounds=1, episodes=2)
    assert (result.turns[0].change, result.ignored_needs) == ("ignore thirst", ["thirst"])
    assert (result.before, runtime.run(script, episodes=2).success_rate) == (0, 1)


def test_segments_are_the_plans_own_steps(cli):
    seen = []

    class Spy(Optimizer):
        name = "spy"

        def schedule(self, task, world):
            return Schedule(rounds=1, episodes=16)

        def improve(self, this_round):
            seen.extend(this_round.episodes)
            episode = this_round.episodes[-1]
            assert np.array_equal(
                this_round.backbone.perceive(episode.observations())[:-1], episode.features()[:-1]
            )

    with Runtime.open(plugins=[toys.plugin_of(optimizers=[Spy])]) as runtime:
        result = runtime.improve("wood_pickaxe", skill="make_wood_pickaxe", optimizer="spy")
    # Three is what the plan gathers. A retry, or a return from a fight, may begin with more or less.
    wood = [View(episode.features()[0].tobytes()).held["wood"] for episode in seen]
    assert wood.count(3) >= 12 and min(wood) >= 1
    assert len({episode.seed for episode in seen}) == 16 and result.candidate_version is None
    assert sum("make_wood_pickaxe" in episode.events for episode in seen) >= 15
    assert all(len(episode.advantages) == len(episode.rewards) == len(episode) for episode in seen)


def test_one_skill_may_cover_the_steps_that_lead_up_to_it(cli):
    with Runtime.open() as runtime:
        script = {"horizon": 60, "steps": [{"obtain": "stone_pickaxe"}]}
        result = runtime.improve(script, budget=1400, rounds=1, episodes=2)
        assert result.turns[0].kept and result.covering == ["wood_pickaxe", "stone_pickaxe"]
        first = runtime.run(script, episodes=1, film=False).timeline[0]
        assert first.what.endswith("and all that leads to it") and first.skill == "crafter.make_wood_pickaxe"
        assert runtime.plan("stone_pickaxe").steps[0].skill == "crafter.make_wood_pickaxe"
    assert cli.json("improve", "stone_pickaxe", "--undo") == {"plan_version": result.plan_version - 1}


def test_the_critic_learns_the_values_of_a_chain():
    import torch

    random = np.random.default_rng(0)
    lucky = random.random(400) < 0.5  # It shows from the second step on, and is paid after the third.
    inputs = [torch.tensor([[1, 0, 0], [0, 1, luck], [0, 0, luck]], dtype=torch.float32) for luck in lucky]
    rewards = [np.array([0, 0, float(luck)]) for luck in lucky]
    advantages, _ = critic.advantages_and_weights(inputs, rewards, {}, random)
    expected = np.outer(lucky - lucky.mean(), [critic.DISCOUNT**2, 0, 0])
    np.testing.assert_allclose(advantages, expected, atol=0.1)


def test_crafters_score_and_its_error_agree_with_the_formula_and_the_bootstrap():
    random = np.random.default_rng(0)
    has = (random.random((400, 5)) < [0.9, 0.5, 0.2, 0.1, 0]).astype(float)

    def formula(rows):
        return np.prod(1 + 100 * rows.mean(0)) ** (1 / 5) - 1

    scores = scoring.achievement_scores(has)
    resampled = [formula(has[random.integers(400, size=400)]) for _ in range(2000)]
    assert scores.mean() == pytest.approx(formula(has))
    assert scores.std() / 20 == pytest.approx(np.std(resampled), rel=0.1)


def test_crafter_replays_to_the_very_state():
    world = CrafterWorld()
    actions = np.random.default_rng(0).integers(1, 6, 130).tolist()
    stepped, skipped = (world.make(world.Setup()) for _ in range(2))
    stepped.reset(seed=3), skipped.reset(seed=3)
    for action in actions:
        info = stepped.step(action)[-1]
    assert world.replay(skipped, actions)[1] == info
    assert stepped.game == skipped.game


def test_an_interrupted_improvement_resumes(open_smithy):
    def stop(stage, done, total):
        if stage == "Trial: candidate":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_smithy(["chop"], progress=stop).improve("9 ore", rounds=2, episodes=16)
    begun = {}
    runtime = open_smithy([], progress=lambda stage, done, _: begun.setdefault(stage, done))
    assert runtime.improve("9 ore", rounds=2, episodes=16).candidate_version == 1
    assert begun["Trial: active skill"] == 32 and "Round 1 of 2" not in begun


def test_a_loop_that_is_interrupted_again_and_again_ends_as_an_unbroken_one(open_smithy):
    script = NINE_ORE | {"horizon": 24}
    unbroken = open_smithy([], bank="unbroken.db").improve(script, budget=400)
    stops = ["Turn 1: Round 3 of 8", "Turn 1: Trial: candidate", "Measuring after"]

    def stop(stage, done, total):
        if stops and stage == stops[0]:
            raise KeyboardInterrupt(stops.pop(0))

    runtime = open_smithy([], progress=stop)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            runtime.improve(script, budget=400)
    resumed = runtime.improve(script, budget=400)
    assert (resumed.rounds, resumed.trial, resumed.after) == (unbroken.rounds, unbroken.trial, unbroken.after)
    assert (resumed.episodes_used, resumed.steps_used) == (unbroken.episodes_used, unbroken.steps_used)
    assert len(runtime.skills("dig")) == 2
