"""Conditions, rules and the reasons for endings. The smithy is certain, so whole episodes can be foretold.

With `thirst`, water falls from 8 by one a step, the need arises at 2, and at 0 the life ends.
"""

import re
from pathlib import Path

import pytest

from agent_runtime import AgentRuntimeError
from agent_runtime.planning.records import Cause, Outcome
from latent_store import MissingError

CHOP = {"skill": "chop", "max_steps": 1}
DRINK = {"skill": "drink", "max_steps": 1}
FUTILE = {"skill": "dig", "until": {"ore": 1}, "max_steps": 2}
THIRSTY = {"setup": {"thirst": True}}


@pytest.fixture
def play(shared_smithy):
    def play(*steps, **keys):
        script = {"steps": list(steps), **keys}
        checked = shared_smithy.scripts.check(script)  # A queued job plays this form.
        assert shared_smithy.scripts.check(checked) == checked
        return shared_smithy.scripts.outcome(shared_smithy.run(checked, episodes=1, memory=False).id, 0)

    return play


def story(outcome):
    return [(attempt.start, attempt.end, attempt.activity, attempt.outcome) for attempt in outcome.timeline]


def test_conditions_hold_as_they_read(play):
    cases = [
        ({"wood": {"at_most": 3}}, True),
        ({"wood": {"At-Most": 2}}, False),
        ({"wood": {"at_least": 3, "at_most": 3}}, True),
        ({"wood": {"at_least": 4, "at_most": 9}}, False),
        ("wood", True),
        ({"ore": False, "wood": True}, True),
        ({"not": "ore"}, True),
        ({"not": {"wood": 1, "ore": 1}}, True),
        ({"not": {"not": {"wood": 4}}}, False),
        ({"any": ["ore", {"wood": 3, "chop": 3}]}, True),
        ({"any": {"ore": 1, "wood": 4}}, False),
        ({"any": ["ore", "wood"], "pick": 1}, False),
        ({"all": [{"any": ["ore", "wood"]}, {"any": ["pick", "water"]}]}, True),
        ({"steps": 3}, True),
        ({"steps": {"at_most": 2}}, False),
    ]
    tests = [{"obtain": "wood", key: condition} for condition, _ in cases for key in ("if", "unless")]
    results = play({"obtain": "3 wood"}, *tests).results[1:]
    assert results == [is_done or None for _, holds in cases for is_done in (holds, not holds)]


def test_until_counts_steps_and_events_from_its_own_start(play):
    either = {"any": [{"chop": 4}, {"steps": 6}]}
    outcome = play(
        {"skill": "chop", "until": either},
        {"skill": "drink", "until": either},
        {"skill": "chop", "until": {"water": {"at_most": 5}}},
        {"skill": "drink", "until": {"water": False}, "max_steps": 2},
        **THIRSTY,
    )
    assert story(outcome) == [
        (0, 4, "chop", "done"),
        (4, 10, "drink", "done"),
        (10, 13, "chop", "done"),
        (13, 15, "drink", "timed_out"),
    ]
    assert outcome.timeline[0].what == "chop until 4 chop or 6 steps"


def test_else_is_done_in_place_of_a_skipped_step_and_shares_its_fallback(play):
    outcome = play(
        DRINK | {"if": "wood", "else": [CHOP]},
        DRINK | {"if": "wood", "else": [CHOP]},
        DRINK | {"unless": "wood", "else": [FUTILE], "on_failure": [CHOP]},
        DRINK | {"unless": "wood", "else": [FUTILE]},
    )
    assert [attempt.activity for attempt in outcome.timeline] == ["chop", "drink", "dig", "chop", "dig"]
    assert outcome.results == [True, True, True, False]


def test_a_rule_runs_to_its_end_and_takes_none_of_the_steps_time(play):
    rule = {"when": {"chop": 2}, "skill": "drink", "max_steps": 5}
    step = {"skill": "chop", "until": {"wood": 6}, "max_steps": 6}
    outcome = play({"steps": [step], "max_steps": 7}, rules=[rule])
    # It is due a third time as the script ends, which comes first.
    assert story(outcome) == [
        (0, 16, "chop", "done"),
        (2, 7, "when 2 chop: drink", "done"),
        (9, 14, "when 2 chop: drink", "done"),
    ]
    assert outcome.success and outcome.timeline[0].steps == 6
    assert play(step | {"max_steps": 5}, rules=[rule]).steps == 5 + 10


def test_a_rule_rests_for_its_cooldown_and_heeds_its_if(play):
    rule = DRINK | {"when": "wood", "cooldown": 3, "if": {"steps": {"at_most": 10}}}
    outcome = play({"skill": "chop", "until": {"wood": 20}}, rules=[rule])
    assert [attempt.start for attempt in outcome.timeline[1:]] == [1, 5, 9]


def test_a_rule_with_nothing_to_do_holds_nothing_up(play):
    assert play({"obtain": "5 wood"}, rules=[{"when": "wood", "obtain": "wood"}]).steps == 5


def test_needs_and_earlier_rules_interrupt_a_rule_unless_it_is_urgent(play):
    long = {"when": {"wood": False}, "skill": "chop", "max_steps": 9}
    short = {"when": {"chop": 3}, "unless": {"wood": 4}, "skill": "dig", "max_steps": 1}
    assert story(play(DRINK, rules=[short, long], **THIRSTY)) == [
        (0, 11, "drink", "done"),
        (0, 10, "when not wood: chop", "done"),
        (3, 4, "when 3 chop: dig", "done"),
        (6, 7, "thirst", "done"),
    ]
    outcome = play(DRINK, rules=[long | {"urgent": True}, short], **THIRSTY)
    assert story(outcome) == [(0, 8, "drink", "stopped"), (0, 8, "when not wood: chop", "died")]
    assert outcome.cause == Cause("died", 1, "when not wood: chop")


def test_a_plan_makes_up_for_what_a_rule_has_used(play):
    outcome = play({"obtain": "4 wood"}, rules=[{"when": {"wood": 2, "pick": False}, "obtain": "pick"}])
    assert (outcome.steps, outcome.inventory) == (7, {"wood": 4, "pick": 1, "water": 8})
    assert [(plan.goal, plan.reached) for plan in outcome.plans] == [("4 wood", True), ("1 pick", True)]


def test_a_failed_rule_ends_the_script_only_if_it_says_so(play):
    rule = FUTILE | {"when": {"chop": 2}}
    assert play({"obtain": "3 wood"}, rules=[rule]).success
    outcome = play({"obtain": "3 wood", "on_failure": "continue"}, rules=[rule | {"on_failure": "stop"}])
    assert (outcome.ending, outcome.steps, outcome.timeline[0].outcome) == ("gave_up", 4, "stopped")
    assert outcome.cause == Cause("timed_out", 1, "when 2 chop: dig until 1 ore")


@pytest.mark.parametrize(
    ("step", "keys", "cause", "reason"),
    [
        (FUTILE | {"on_failure": "continue"}, {}, None, "Of its steps, 2 failed"),
        (FUTILE, {}, ("timed_out", "dig until 1 ore"), "2 steps ran out, with ore at 0"),
        ({"steps": [FUTILE]}, {}, ("timed_out", "dig until 1 ore"), "In step 2, dig until"),
        (
            {"until": {"wood": 5}, "steps": [CHOP | {"if": "ore"}]},
            {},
            ("stalled", "1 step until 5 wood"),
            "was skipped .* wood at 1",
        ),
        (
            {"until": "ore", "steps": [CHOP], "max_steps": 3},
            {},
            ("timed_out", "1 step until ore"),
            "ore at 0",
        ),
        ({"obtain": "9 ore", "max_steps": 4}, {}, ("timed_out", "obtain 9 ore"), "in gather 9 ore"),
        (
            {"obtain": "2 ore", "retries": 0},
            {"setup": {"wear": 1}},
            ("missing_tool", "gather ore"),
            "no retries left .* no longer holds",
        ),
        ({"obtain": "9 wood"}, {"horizon": 5}, ("out_of_time", "gather wood"), "ran out after 5 steps"),
        ({"obtain": "9 wood"}, THIRSTY | {"survival": False}, ("died", "gather wood"), "died after 8 steps"),
    ],
)
def test_every_ending_has_a_reason(play, step, keys, cause, reason):
    outcome = play(CHOP, step, **keys)
    assert outcome.cause == (cause and Cause(cause[0], 2, cause[1]))
    assert re.search(reason, outcome.reason), outcome.reason


def test_an_episode_that_is_not_there_is_named(shared_smithy):
    run = shared_smithy.run({"steps": [{"obtain": "wood"}]}, episodes=3, memory=False).id
    assert shared_smithy.scripts.outcome(run, "2").position == 2
    for episode, message in [(3, "no episode 3"), ("First Failure", "has no failure")]:
        with pytest.raises(MissingError, match=message):
            shared_smithy.scripts.outcome(run, episode)
    with pytest.raises(AgentRuntimeError, match="gives no pictures"):
        shared_smithy.scripts.film(run, 1)


def test_an_outcome_that_the_release_stored_still_opens():
    stored = {"position": 0, "seed": 1, "success": False, "ending": "died", "steps": 1, "results": [False]}
    empty = {"inventory": {}, "events": {}, "timeline": [], "plans": [], "entrances": [], "actions": []}
    assert Outcome.from_json(stored | empty).last_caption == "died"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "if:\n      any:\n        - wood\n        - not: wod",
            "line 6: Unknown .* 'wod'. Did you mean 'wood'",
        ),
        ("if: {wood: {at_mots: 1}}", "line 3: .*Did you mean 'at_most'"),
        ("if: {wood: {}}", "give `at_least` or `at_most`"),
        ("if: {wood: {at_least: 2, at_most: 1}}", "could never hold"),
        ("if: {wood: {at_least: 1000}}", "At most 999"),
        ("if: {at_most: {wood: 1}}", "A bound goes after a name"),
        ("if: {wood: 0}", "For none, write `false`"),
        ("if: {wood: 1.5}", "line 3: wood: .*integer"),
        ("if: {steps: .nan}", "line 3: steps: "),
        ("if: {any: []}", "takes a list"),
        ("if: {not: {}}", "A condition is a name"),
        ("if: [wood, ore]", "under `any` or `all`"),
        ("if: " + "{not: " * 18 + "wood" + "}" * 18, "nested"),
        ("when: wood", "belongs to one of the script's `rules`"),
        ("else: [{skill: dig}]", "goes with `if` or `unless`"),
        ("if: wood\n    else: {skill: dig}", "begin each of its steps"),
        ("if: wood\n    else:\n      - skill: dug", "line 5: Unknown task"),
        ("\nrules:\n  - skill: dig", "line 5: 'when' is missing"),
        ("\nrules:\n  - skill: dig\n    when: wood\n    cooldwn: 1", "line 7: .*Did you mean 'cooldown'"),
    ],
)
def test_a_faulty_condition_or_rule_is_refused_with_its_line(shared_smithy, text, message):
    Path("bad.yaml").write_text(f"steps:\n  - skill: chop\n    {text}")
    with pytest.raises(AgentRuntimeError, match=f"^bad.yaml.*{message}"):
        shared_smithy.scripts.check("bad.yaml")
