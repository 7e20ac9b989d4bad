"""One host on the line world, through the client and through plain HTTP."""

import io
import json
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import toys
from agent_runtime import HostError, Runtime
from hosts import TOKEN, TOY_CONFIG, RunningHost, until
from latent_store import Bank
from toys import WALK

BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    config = TOY_CONFIG | {"server": {"allowed_hosts": ["Lab.example"]}}
    with RunningHost(tmp_path_factory.mktemp("api"), config, ["toys"]) as running:
        running.client.add_task(WALK)
        yield running


@pytest.fixture
def http(host):
    with httpx.Client(base_url=host.url, trust_env=False, timeout=120) as client:
        yield client


def test_every_route_but_healthz_needs_the_token(http):
    paths = http.get("/openapi.json", headers=BEARER).json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    routes += [
        ("get", path) for path in ("/", "/?token=x", "/docs", "/openapi.json", "/static/main.js", "/x")
    ]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
        passed = [route for route in routes if http.request(*route, headers=headers).status_code != 401]
        assert passed == [("get", "/healthz")] and len(routes) > 40


def test_the_printed_url_logs_in_and_stays_out_of_the_log(host, http):
    welcome = http.get(host.login_url)
    assert (welcome.status_code, welcome.headers["location"]) == (303, "/")
    assert "httponly" in welcome.headers["set-cookie"].lower()
    assert http.get("/api/tasks").status_code == 200
    assert any(entry.get("path") == "/" for entry in host.log())
    assert "with+signs" not in host.log_text() and "with%2Bsigns" not in host.log_text()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.elsewhere.example:80"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "[::1]:5"}, 200),
        ({"Host": "lab.example", "Origin": "https://lab.example"}, 200),
    ],
)
def test_foreign_hosts_and_origins_are_refused(http, headers, status):
    assert http.get("/api/tasks", headers=BEARER | headers).status_code == status


@pytest.mark.parametrize("is_stated", [True, False])
def test_a_body_over_the_limit_is_refused(http, is_stated):
    parts = [b" " * 2**20] * 9
    headers = BEARER | {"Content-Type": "application/json"}
    reply = http.post("/api/tasks", content=b"".join(parts) if is_stated else iter(parts), headers=headers)
    assert reply.status_code == 413 and "8 MB" in reply.json()["detail"]


def test_no_route_reads_a_path_that_the_caller_chose(host, http):
    np.save(host.folder / "private.npy", toys.GO_RIGHT)
    as_yaml = {"file": ("a.yaml", "{name: nosy, prompt: {latent: private.npy}}")}
    replies = [
        http.post("/api/tasks", json={"name": "nosy", "prompt": {"latent": "private.npy"}}, headers=BEARER),
        http.post("/api/tasks/file", files=as_yaml, headers=BEARER),
        http.post("/api/tasks/walk/skills", json={"file": "private.npy"}, headers=BEARER),
        http.post("/api/tasks", json={"name": "nosy", "prompt": "a", "setup": {"once": "x"}}, headers=BEARER),
    ]
    assert [reply.status_code for reply in replies] == [422] * 4
    assert host.client.tasks("nosy") == []
    upload = {"file": (f"{host.folder}/private.npy", b"junk")}
    refusal = http.post("/api/tasks/walk/skills/file", files=upload, headers=BEARER).json()["detail"]
    assert refusal.startswith("Cannot read private.npy as")
    assert np.array_equal(np.load(host.folder / "private.npy"), toys.GO_RIGHT)


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/api/jobs", {"kind": "tune", "task": "wlak"}, 404, "Did you mean 'walk'"),
        ("/api/jobs", {"kind": "tune", "task": "walk", "round": 1}, 422, "Did you mean 'rounds'"),
        ("/api/jobs", {"kind": "tune", "task": "walk", "rounds": 0}, 422, "rounds"),
        ("/api/jobs", {"kind": "eval", "task": "walk", "split": "ood"}, 422, "no shifted variant"),
        ("/api/jobs", {"kind": "dance", "task": "walk"}, 422, "'tune'"),
        ("/api/jobs", {"task": "walk"}, 422, "'kind' is missing"),
        ("/api/jobs", {"kind": "tune", "task": "walk", "from": "demos"}, 422, "Did you mean 'source'"),
        ("/api/jobs", {"kind": "tune", "task": "walk", "source": "demos"}, 409, "no demonstrations"),
        ("/api/jobs", {"kind": "eval", "task": "walk", "version": 9}, 404, "no version 9"),
        ("/api/jobs/999/cancel", None, 404, "no job 999"),
        ("/api/tasks", {"name": "../up", "prompt": "a"}, 422, "use letters"),
        ("/api/tasks", {"name": "a", "prompt": "a", "reward": {"rigth": 1}}, 422, "Did you mean 'right'"),
        ("/api/tasks/walk/skills", {"latent": [1, 2]}, 422, "length 6"),
        ("/api/tasks/walk/skills/9/promote", None, 404, "no version 9"),
        ("/api/tasks/walk/rollback", None, 409, "no promotion to undo"),
        ("/api/labels", {"episode": 10**6, "label": "good"}, 404, "no episode"),
        ("/api/plays", {"task": "walk"}, 422, "no keys to play by"),
        ("/api/sessions/gone/reset", {}, 404, "Open a new one"),
    ],
)
def test_bad_input_is_named(http, path, body, status, message):
    reply = http.post(path, json=body, headers=BEARER)
    assert reply.status_code == status and message in reply.json()["detail"]


@pytest.mark.parametrize("body", ['{"latent": [NaN]}', '{"\\ud800": 1}', "[" * 100_000, "{", "\xff"])
def test_bodies_that_are_barely_json_are_refused(http, body):
    headers = BEARER | {"Content-Type": "application/json"}
    assert http.post("/api/tasks/walk/skills", content=body, headers=headers).status_code in (400, 422)


def test_skills_are_registered_exported_and_moved(host):
    client = host.client
    name = "走る"
    client.add_task(WALK | {"name": name})
    latent = np.random.default_rng(0).normal(size=6).astype(np.float32)
    assert client.register(name, latent=latent).version == 1
    client.export(name, 1, "a.safetensors")
    assert client.register(name, file="a.safetensors").version == 2
    assert np.array_equal(client.skill(name, 2).latent, latent)
    assert (client.promote(name, 0).version, client.rollback(name).version) == (0, 2)
    assert [skill.active for skill in client.skills(name)] == [False, False, True]


def test_a_task_is_uploaded_with_its_prompt(host, http):
    latent = io.BytesIO()
    np.save(latent, toys.GO_RIGHT)
    files = {
        "file": ("a.yaml", "name: brought\nprompt: {latent: a.npy}"),
        "prompt": ("a.npy", latent.getvalue()),
    }
    assert http.post("/api/tasks/file", files=files, headers=BEARER).status_code == 201
    assert host.client.skill("brought", 0).latent == toys.GO_RIGHT.tolist()


def test_pages_of_a_list_join_up(host):
    for n in range(3):
        host.client.add_task(WALK | {"name": f"paged_{n}"})
        host.client.register("paged_0", prompt=f"way {n}")
    for path in ("/api/tasks", "/api/tasks/paged_0/skills"):
        reply = host.client.request("GET", path, params={"limit": 3})
        joined = reply.json()
        while "next" in reply.links:
            reply = host.client.request("GET", reply.links["next"]["url"])
            joined += reply.json()
        assert joined == host.client.request("GET", path).json() and len(joined) > 3
    assert [task.name for task in host.client.tasks("ED_1")] == ["paged_1"]


def test_a_session_acts_as_a_local_agent_does_and_keeps_its_version(host, http):
    host.client.add_task(WALK | {"name": "remote"})
    observations = np.random.default_rng(0).normal(size=(20, 2)).astype(np.float32)
    with (
        Runtime.open(host.folder / "skills.db", host.folder / "runtime.yaml", plugins=[toys]) as runtime,
        host.client.agent("remote") as remote,
    ):
        local = runtime.agent("remote")
        runtime.register("remote", latent=toys.GO_RIGHT)
        local.reset(seed=3), remote.reset(seed=3)
        expected = [int(local.act(observation)) for observation in observations]
        assert [remote.act(observation) for observation in observations] == expected != [toys.RIGHT] * 20
        for faulty in (np.zeros(5), np.float32([np.nan, 0]), np.array(["a", "b"])):
            with pytest.raises(HostError) as refusal:
                remote.act(faulty)
            assert refusal.value.status == 422
    session = http.post("/api/sessions", json={"task": "remote"}, headers=BEARER).json()
    reply = http.post(f"/api/sessions/{session['id']}/act", json={"observation": [0, 0.5]}, headers=BEARER)
    assert (session["version"], reply.json()) == (1, {"action": toys.RIGHT})


def test_labels_and_demonstrations_travel_as_files(host, http):
    client = host.client
    client.add_task(WALK | {"name": "filed"})
    assert client.wait(client.submit("collect", "filed", episodes=4).id).result["episodes"] == 4
    first, second, *_ = client.episodes("filed")
    label = client.label(np.int64(first.id), "worse", second.id)
    assert len(list(client.episodes("filed", labelled=False))) == 2
    exported = client.request("GET", "/api/tasks/filed/labels/export").content
    client.unlabel(label.id)
    client.request("POST", "/api/tasks/filed/labels/file", files={"file": ("a.csv", exported)})
    assert [(label.episode, label.label) for label in client.labels("filed")] == [(first.id, "worse")]
    client.save_episode(first.id, "a.npz")
    assert client.import_demonstration("filed", Path("a.npz")).steps == first.steps
    assert (client.task("filed").labels, client.task("filed").demonstrations) == (1, 1)


def test_metrics_count_requests_by_route_and_plugins_are_listed(host):
    def count():
        families = text_string_to_metric_families(host.client.request("GET", "/metrics").text)
        wanted = {"method": "GET", "route": "/api/tasks/{task}", "status": "200"}
        samples = [sample for family in families for sample in family.samples if sample.labels == wanted]
        return sum(sample.value for sample in samples if sample.name == "agent_runtime_requests_total")

    before = count()
    host.client.task("walk")
    assert count() == before + 1
    assert "given" in [plugin["name"] for plugin in host.client.request("GET", "/api/plugins").json()]


def test_sessions_are_limited_and_idle_ones_expire(start_host):
    client = start_host({"sessions": 1, "session_idle_seconds": 3}).client
    first = client.agent("walk")
    with pytest.raises(HostError, match="limit of 1"):
        client.agent("walk")
    until(lambda: "agent_runtime_sessions 0.0" in client.request("GET", "/metrics").text)
    with pytest.raises(HostError, match="3 s of idleness"):
        first.act(np.zeros(2))
    client.agent("walk")


def test_a_task_with_no_reward_key_gets_its_worlds_own(host):
    task = {"name": "stand", "world": "gymnasium", "prompt": "stand", "setup": {"id": "CartPole-v1"}}
    assert host.client.add_task(task, backbone="toy").reward == {"reward": 1}
    assert host.client.add_task(task | {"reward": {}}, backbone="toy").reward == {}


def test_warnings_reach_the_caller(host, caplog):
    assert "provides 'wod'" in host.client.add_task(WALK | {"name": "lent", "provides": ["wod"]}).warnings[0]
    host.client.export("walk", 0, "walk.safetensors")
    [warning] = host.client.register("lent", file="walk.safetensors").warnings
    assert "made for 'line.walk'" in warning and warning in caplog.text
    job = host.client.submit("tune", "lent", rounds=1, episodes=8, judge="none", settings={"rounds": 2})
    assert any("uses rounds=1" in warning for warning in host.client.wait(job.id).warnings)


def test_half_a_surrogate_pair_breaks_no_reply(host, http):
    body = json.dumps(WALK | {"name": "half", "provides": ["\ud83d"]})
    added = http.post("/api/tasks", content=body, headers=BEARER | {"Content-Type": "application/json"})
    assert "surrogate" in added.json()["warnings"][0]
    with closing(Bank(host.folder / "skills.db")) as bank, bank.write() as transaction:
        transaction.tasks.save(
            "line.half", transaction.tasks.latest("line.half").definition | {"provides": ["\ud83d"]}
        )
    assert [task.provides for task in host.client.tasks("half")] == [["\N{REPLACEMENT CHARACTER}"]]


def test_a_flood_of_faulty_values_is_refused_at_the_first(host):
    session = host.client.agent("walk").session.id
    floods = [
        ("/api/tasks/walk/skills", {"latent": ["x"] * 400_000}, "latent.0: [^.]*.$"),
        ("/api/tasks", WALK | {"provides": [0] * 400_000}, "more than 20,000 values"),
        (f"/api/sessions/{session}/act", {"observation": ["x" * 10**6, *[""] * 10**6]}, "finite numbers"),
    ]
    for path, body, message in floods:
        with pytest.raises(HostError, match=message):
            host.client.request("POST", path, json=body)


def test_a_client_searches_shares_and_tidies(host):
    client = host.client

    def status_of(method, *arguments, **options):
        with pytest.raises(HostError) as refusal:
            method(*arguments, **options)
        return refusal.value.status

    for name, latent in (("dash", toys.GO_RIGHT), ("lost", toys.GO_LEFT)):
        client.add_task(WALK | {"name": name})
        client.register(name, latent=latent)
    assert client.note("dash", 1, "Straight on.").note == "Straight on."
    assert status_of(client.submit, "eval", "lost", skill="dash@5") == 404
    best, own = client.wait(client.submit("search", "lost", episodes=16).id).result["ranking"]
    assert best["mean"] > 0 and (own["task"], own["mean"]) == ("line.lost", 0)

    client.export_skills("set.zip", ["dash"])
    assert status_of(client.import_skills, "set.zip", rename={"dash": "lost"}) == 409
    [imported] = client.import_skills("set.zip", rename={"dash": "lost"}, on_clash="replace").tasks
    assert imported.action == "replaced" and client.skills("lost")[-1].copied_from.task == "line.dash"

    assert not client.remove_task("dash", dry_run=True).removed
    job = client.submit("eval", "dash", skill="lost", episodes=100_000)
    assert client.remove_task("dash").jobs == [job.id] and client.job(job.id).state == "cancelled"
    assert status_of(client.task, "dash") == 404 and client.removed_tasks()[0].task == "line.dash"
    assert client.restore_task("dash").skills[0].versions == 2
    client.remove_task("dash")
    until(lambda: client.prune_bank(keep_megabytes=100).deleted_tasks == ["line.dash"])
    assert status_of(client.restore_task, "dash") == 404
