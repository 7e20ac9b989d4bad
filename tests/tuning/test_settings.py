"""What is stored is what was used, and what is not used is said."""

import pytest
from pydantic import BaseModel

import toys
from agent_runtime.contracts import Optimizer

TINY = {"steps": 2, "width": 4, "segment": 2}


@pytest.mark.parametrize(
    ("optimizer", "given", "used"),
    [
        ("pgt", {"preset": "published"}, {"epochs": 50, "learning_rate": 0.01, "batch_size": None}),
        (
            "pgt",
            {"preset": "pairwise"},
            {"kl": 0.05, "beta": None, "epochs": None, "rounds": 1, "episodes": 32},
        ),
        ("pgt", {}, {"kl": pytest.approx(0.05 / 8**0.5), "spread": None, "beta": None, "episodes": 32}),
        ("lora", {}, {"kl": 0.05, "rank": 8, "epochs": 2}),
        ("oracle", TINY, {"train": "latent", "depth": 2, "actor_rate": 0.003, "reward_epochs": None}),
    ],
)
def test_a_skill_stores_the_settings_that_made_it(open_toy, optimizer, given, used):
    runtime = open_toy(config={"backbone": "layered"})
    runtime.collect("walk", episodes=8)
    runtime.tune("walk", optimizer=optimizer, settings=given, rounds=1, episodes=32, judge="none")
    stored = runtime.skill("walk", 1).details["settings"]
    assert {key: stored[key] for key in used} == used


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"optimizer": "oracle", "settings": TINY | {"labels": 9}}, "has no use for labels"),
        ({"settings": {"rounds": 3}, "episodes": 8}, "uses rounds=1, not 3"),
        ({"source": "labels", "episodes": 8, "settings": {"preset": "pairwise"}}, "plays no episodes"),
        ({"optimizer": "cma-es", "episodes": 8, "settings": {"population": 4}}, "may go unused"),
        ({"settings": {"preset": "adam", "learning_rate": 20}, "episodes": 32}, "overshot"),
        ({"episodes": 32}, None),
    ],
)
def test_a_setting_that_is_ignored_or_harmful_gets_a_warning(open_toy, caplog, options, warning):
    runtime = open_toy()
    runtime.collect("walk", episodes=8)
    runtime.labels.add(1, "better", 2)
    caplog.clear()
    runtime.tune("walk", rounds=1, judge="none", **options)
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert any(warning in message for message in warnings) if warning else warnings == []


def test_a_key_that_a_plain_model_drops_gets_a_warning_at_any_depth(open_toy, caplog):
    class Inner(BaseModel):
        depth: int = 1

    class Loose(toys.Line):
        name = "loose"
        Setup = Inner

    class Nested(Optimizer):
        name = "nested"

        class Settings(BaseModel):
            inner: Inner = Inner()

        def improve(self, this_round): ...

    plugin = toys.plugin_of(worlds=[Loose], optimizers=[Nested])
    runtime = open_toy(plugins=[plugin])
    runtime.add_task(toys.WALK | {"world": "loose", "setup": {"dept": 2}})
    runtime.tune("walk", optimizer="nested", settings={"inner": {"deph": 2}}, rounds=1, episodes=2)
    assert "key 'dept'. Did you mean 'depth'?" in caplog.text and "'inner.deph' has no effect" in caplog.text


def test_a_start_cannot_be_shared_where_the_world_cannot_repeat_one(open_toy, caplog):
    result = open_toy(config={"worlds": {"line": {"repeatable": False}}}).collect(
        "walk", episodes=4, per_start=2
    )
    assert len(set(result.seeds)) == 4 and "cannot repeat a start" in caplog.text
