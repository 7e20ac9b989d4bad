"""Against a server that gives set replies, and against a real model where TEST_LLM_URL names one."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agent_runtime import AgentRuntimeError, Runtime
from agent_runtime.testing import check_planner
from agent_runtime_plugins.planners.language_model import LanguageModelPlanner

SOUND = "1. Gather 9 wood\n2. Place a table\n3. Craft 1 wood pickaxe"


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.key, reply = self.headers["Authorization"], server.replies.pop(0)
            self.send_response(200 if isinstance(reply, str) else 404)
            self.end_headers()
            body = {"choices": [{"message": {"content": reply}}]} if isinstance(reply, str) else reply
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def plan(endpoint, write_yaml):
    def plan(goal, *replies, **settings):
        endpoint.replies = list(replies)
        llm = {"base_url": endpoint.url, "model": "small", "corrections": 1} | settings
        write_yaml("runtime.yaml", {"planner": "llm", "planners": {"llm": llm}})
        with Runtime.open() as runtime:
            found = runtime.plan(goal)
        return [f"{step.kind} {step.count} {step.item}" for step in found.steps], found

    return plan


def test_a_sound_draft_is_kept_and_trimmed(plan, endpoint, monkeypatch):
    monkeypatch.setenv("MY_KEY", "secret")
    steps, found = plan("wood_pickaxe", f"<think>gather 1 diamond</think>{SOUND}", key_variable="MY_KEY")
    assert steps == ["gather 3 wood", "place 1 table", "craft 1 wood_pickaxe"] and "passed" in found.note
    assert endpoint.key == "Bearer secret" and len(endpoint.asked) == 1


def test_a_fault_is_sent_back(plan, endpoint):
    assert "passed" in plan("wood_pickaxe", "gather 1 wood\ncraft 1 wood_pickaxe", SOUND)[1].note
    assert "needs a table" in endpoint.asked[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "draft", ["gather 1 coal; gather 1 stone; craft 2 diamond", "I cannot help.", "", "gather 9999 wood"]
)
def test_a_faulty_draft_is_repaired(plan, draft):
    steps, found = plan("coal:1 stone:1", draft, draft)
    assert steps[:3] == ["gather 3 wood", "place 1 table", "craft 1 wood_pickaxe"] and len(steps) == 5
    assert "repaired" in found.note


def test_a_repair_keeps_the_models_order(plan):
    for first, second in (("coal", "stone"), ("stone", "coal")):
        draft = f"gather 1 {first}\ngather 1 {second}"
        assert plan("coal:1 stone:1", draft, draft)[0][3:] == draft.splitlines()


def test_only_loose_words_are_sent_to_the_model(plan, endpoint):
    assert plan("an iron sword", drafts_plans=False)[1].goal == {"iron_sword": 1} and not endpoint.asked
    assert plan("something shiny", "1 gem", "2 diamonds", drafts_plans=False)[1].goal == {"diamond": 2}
    with pytest.raises(AgentRuntimeError, match="Unknown item"):
        plan("something shiny", "1 gem", "no idea")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "answered 404.*no such model"),
        ({"base_url": "127.0.0.1"}, "gave no answer"),
        ({"model": ""}, "needs `base_url` and `model`"),
        ({"key_variable": "UNSET_KEY"}, "Set the environment variable UNSET_KEY"),
    ],
)
def test_trouble_with_the_endpoint_is_named(plan, settings, message):
    with pytest.raises(AgentRuntimeError, match=message):
        plan("wood", {"error": "no such model"}, **settings)


@pytest.mark.skipif(
    not os.environ.get("TEST_LLM_URL"), reason="`.ci/run` starts a model, and sets TEST_LLM_URL."
)
def test_a_real_model_reads_a_loose_goal_and_its_draft_becomes_a_sound_plan(plan):
    real = {"base_url": os.environ["TEST_LLM_URL"], "model": os.environ["TEST_LLM_MODEL"], "timeout": 600}
    steps, found = plan(
        "I want a shiny diamond for my ring",
        corrections=0,
        request={"temperature": 0, "max_tokens": 48},
        **real,
    )
    assert (
        found.goal == {"diamond": 1} and steps[-1] == "gather 1 diamond" and "The model's plan" in found.note
    )


def test_it_conforms_whatever_the_model_says(endpoint):
    endpoint.replies = ["I cannot help."] * 100
    check_planner(LanguageModelPlanner(LanguageModelPlanner.Settings(base_url=endpoint.url, model="small")))
