"""The web page in Chromium, on the real game. SCREENSHOTS=folder keeps a picture of each view."""

import io
import os
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from hosts import RunningHost

CONFIG = {
    "workers": 1,
    "trial": {"pairs": 16, "blind_pairs": 20},
    "report_episodes": 16,
    "server": {"session_idle_seconds": 4},
}
CAR = {"plugin": "sb3", "file": "car.zip", "deterministic": False}
MARKUP = "explore <img src=x onerror=alert(1)>"
MOVE_UP = 3
MOVE_DOWN = 4
WIDE = {"width": 1280, "height": 860}
NARROW = {"width": 390, "height": 860}
PATIENCE_MS = 180_000


@pytest.fixture
def host(tmp_path, request):
    changes = getattr(request, "param", {})
    if "backbones" in changes:
        from stable_baselines3 import PPO

        model = PPO("MlpPolicy", "MountainCarContinuous-v0", seed=0)
        model.policy.action_net.weight.data *= 100  # As after training, its hidden layers matter.
        model.policy.action_net.bias.data += 0.8  # It wastes fuel, which is all that a short episode scores.
        model.policy.log_std.data -= 2
        model.save(tmp_path / CAR["file"])
    with RunningHost(tmp_path, CONFIG | changes) as running:
        yield running


@pytest.fixture
def page(host):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH. `.ci/run` installs it.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport=WIDE)
        page.set_default_timeout(PATIENCE_MS)
        faults = []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda entry: "Content Security" in entry.text and faults.append(entry.text))
        page.on(
            "request", lambda sent: host.url in sent.url or sent.url[:5] == "data:" or faults.append(sent)
        )
        page.goto(host.login_url)
        yield page
        browser.close()
    assert faults == []


def photograph(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)
        page.set_viewport_size(NARROW)
        page.screenshot(path=Path(folder) / f"{name}-narrow.png", full_page=True)
        page.set_viewport_size(WIDE)


def click(page, name):
    page.get_by_role("button", name=re.compile(f"^{name}")).last.click()


def answer(page, key):
    expect(page.locator("[aria-busy=false] video").first).to_be_visible()
    with page.expect_response(lambda reply: reply.request.method != "GET"):
        page.keyboard.press(key)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def northward_key(host, paths):
    """The scripted labeller prefers the episode that heads further north."""
    files = [host.client.request("GET", path, params={"format": "npz"}).content for path in paths]
    actions = [np.load(io.BytesIO(file))["actions"] for file in files]
    left, right = ((taken == MOVE_UP).sum() - (taken == MOVE_DOWN).sum() for taken in actions)
    return "ArrowLeft" if left > right else "ArrowRight" if right > left else "ArrowDown"


def test_a_task_with_no_reward_is_added_labelled_tuned_and_promoted(host, page):
    assert "token" not in page.url
    click(page, "Add a task")
    page.get_by_label("Name").fill("head north")
    page.get_by_label("Prompt").fill("explore")
    page.get_by_label("Steps").fill("40")
    click(page, "Add$")
    expect(page.get_by_role("alert")).to_contain_text("use letters")
    page.get_by_label("Name").fill("eat_cow")
    click(page, "Add$")
    expect(page.get_by_role("alert")).to_contain_text("crafter.eat_cow exists")
    page.get_by_label("Name").fill("head_north")
    click(page, "Add$")
    expect(page.get_by_role("heading", name="crafter.head_north")).to_be_visible()

    page.get_by_role("link", name="Label").click()
    click(page, "Play 60")
    expect(page.get_by_text("10 left")).to_be_visible()
    click(page, "Pairs from one start")
    expect(page.get_by_text("30 left")).to_be_visible()
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
    answer(page, "ArrowLeft")
    assert [label.label for label in host.client.labels("head_north")] == ["better"]
    answer(page, "u")
    assert host.client.labels("head_north") == []
    page.keyboard.press("s")
    expect(page.get_by_text("29 left")).to_be_visible()
    episodes = list(host.client.episodes("head_north"))[2:]
    for pair in zip(episodes[::2], episodes[1::2], strict=True):
        if pair[0] is episodes[24]:
            expect(page.get_by_text("enough to tune").or_(page.get_by_text("label more"))).to_be_visible()
            photograph(page, "label")
        answer(page, northward_key(host, [f"/api/episodes/{episode.id}/export" for episode in pair]))
    assert [label.episode for label in host.client.labels("head_north")] == [
        episode.id for episode in episodes[::2]
    ]

    click(page, "Tune from labels")
    page.get_by_role("link", name="Trial waiting").click()
    photograph(page, "trial")
    while (trial := host.client.trials("head_north")[0]).state == "open":
        pair = f"/api/trials/{trial.id}/pairs/{trial.choices.index(None)}"
        answer(page, northward_key(host, [f"{pair}/left", f"{pair}/right"]))
    assert trial.state == "won", trial.reason
    expect(page.get_by_role("heading", name="Version 1 won")).to_be_visible()
    expect(page.get_by_text("version 1 is active")).to_be_visible()

    page.locator(".tabs").get_by_role("link", name="Skills").click()
    click(page, "Roll back")
    expect(page.get_by_text("version 0 is active", exact=True)).to_be_visible()
    page.get_by_role("link", name="Version 1").click()
    click(page, "Promote")
    expect(page.get_by_text("version 1 is active", exact=True)).to_be_visible()
    assert [skill.active for skill in host.client.skills("head_north")] == [False, True]


def test_a_reward_task_is_tuned_watched_filmed_and_marked(host, page):
    host.client.add_task(
        {"name": "chop", "prompt": "chop trees", "horizon": 30, "reward": {"collect_wood": 1}}
    )
    page.get_by_label("Find a task").fill("CHOP")
    page.get_by_role("link", name="crafter.chop").click()
    click(page, "Tune")
    page.get_by_label("Rounds").fill("2")
    page.get_by_label("Episodes a round").fill("32")
    click(page, "Start")
    expect(page.get_by_text("Made version 1")).to_be_visible()
    expect(page.get_by_role("cell", name="collect wood")).to_be_visible()
    click(page, "Film before and after")
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
    page.wait_for_function("() => document.querySelector('img.wide').naturalWidth > 500")
    photograph(page, "skills")

    page.get_by_role("link", name="Label").click()
    click(page, "Mark one")
    if host.client.skills("chop")[1].active:
        click(page, "Play 60")
    expect(page.get_by_role("button", name="Good")).to_be_visible()
    page.get_by_role("button", name="Good").dblclick(delay=150)
    answer(page, "b")
    assert [label.label for label in host.client.labels("chop")] == ["good", "bad"]
    photograph(page, "mark")

    job = host.client.submit("eval", "chop", episodes=100_000)
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_text("Evaluating")).to_be_visible()
    photograph(page, "jobs")
    page.get_by_role("button", name="Cancel").first.click()
    assert host.client.wait(job.id).state == "cancelled"
    assert {entry["level"] for entry in host.log()} == {"DEBUG", "INFO"}
    host.stop()
    expect(page.get_by_text("The host does not answer")).to_be_visible()


def test_a_demonstration_is_played_and_users_text_stays_text(host, page):
    host.client.add_task({"name": "shown", "prompt": MARKUP})
    page.reload()
    page.get_by_role("link", name="crafter.shown").click()
    expect(page.get_by_text(MARKUP).first).to_be_visible()
    page.get_by_role("link", name="Demonstrate").click()
    expect(page.get_by_text("Step 0 of 100")).to_be_visible()
    for key in ("w", "ArrowUp", "d", "Space", "t", "."):
        page.keyboard.press(key)
    expect(page.get_by_text("Step 6 of 100")).to_be_visible()
    page.get_by_role("link", name="Jobs").click()
    page.go_back()
    expect(page.get_by_text("Step 6 of 100")).to_be_visible()
    page.get_by_text("Step 6 of 100").click()
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Demonstrate 1")).to_be_visible()
    photograph(page, "play")
    [saved] = host.client.episodes("shown", source="demonstration")
    host.client.save_episode(saved.id, "shown.npz")
    steps = np.load("shown.npz")
    assert steps["actions"].tolist() == [3, 3, 2, 5, 8, 0] and steps["observations"].shape == (7, 64, 64, 3)

    with page.expect_popup() as opened:
        page.get_by_role("link", name=f"Episode {saved.id}").click()
    opened.value.close()
    page.keyboard.press("Space")
    click(page, "move left")
    expect(page.get_by_text("Step 2 of 100")).to_be_visible()
    page.wait_for_timeout(1500 * CONFIG["server"]["session_idle_seconds"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Demonstrate 2")).to_be_visible()

    click(page, "Remove$")
    assert len(list(host.client.episodes("shown", source="demonstration"))) == 2
    click(page, "Remove$")
    expect(page.get_by_role("link", name="Demonstrate 1")).to_be_visible()
    np.savez("good.npz", observations=steps["observations"][:3], actions=steps["actions"][:2])
    Path("bad.npz").write_text("no arrays")
    page.locator("input[type=file]").set_input_files(["good.npz", "bad.npz"])
    expect(page.get_by_text("Nothing was imported")).to_be_visible()
    assert len(list(host.client.episodes("shown", source="demonstration"))) == 1


def test_the_api_documentation_needs_no_other_server(host, page):
    page.goto(f"{host.url}/docs")
    expect(page.get_by_text("/api/sessions/{session}/act").first).to_be_visible()
    expect(page.get_by_role("link", name="Back to the page")).to_be_visible()
    page.context.clear_cookies()
    page.goto(host.url)
    expect(page.locator("body")).to_contain_text(re.compile("^You are not logged in"))


def test_a_script_is_planned_mended_run_and_watched(host, page):
    page.get_by_role("link", name="Scripts").click()
    page.get_by_label("Goal").fill("make me an iron sword")
    click(page, "Plan")
    expect(page.get_by_role("cell", name="craft 1 iron_sword")).to_be_visible()
    page.get_by_label("Script").fill("steps:\n  - obtain: wood_pikaxe")
    click(page, "Run")
    expect(page.get_by_text("line 2: Unknown item 'wood_pikaxe'")).to_be_visible()
    page.get_by_label("Example").select_option(label="coal_run")
    assert "wood_pikaxe" in page.get_by_label("Script").input_value()
    click(page, "Replace")
    page.get_by_label("Script").fill(
        page.get_by_label("Script").input_value().replace("name: coal_run", f"name: {MARKUP}")
    )
    page.get_by_label("Episodes").fill("6")
    page.get_by_role("button", name="Run").dblclick(delay=100)
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    photograph(page, "scripts")
    assert len(list(host.client.jobs())) == 1
    page.get_by_role("link", name=MARKUP).click()
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
    page.evaluate("document.querySelector('video').pause()")
    page.get_by_role("cell", name="craft 1 wood_pickaxe").first.click()
    expect(page.locator("tr.chosen")).to_contain_text("craft 1 wood_pickaxe")
    page.get_by_text("The script", exact=True).click()
    expect(page.locator("pre")).to_contain_text("collect_coal")
    photograph(page, "run")

    page.get_by_role("link", name="Scripts").click()
    page.get_by_label("Script").fill("horizon: 30\nsteps:\n  - obtain: wood_pickaxe")
    click(page, "Improve$")
    page.get_by_label("Budget").fill("200")
    click(page, "Start")
    expect(page.get_by_role("img", name="score after each turn")).to_be_visible()
    expect(page.get_by_text("The plan went from")).to_be_visible()
    photograph(page, "climb")


@pytest.mark.skipif(not find_spec("metaworld"), reason="Meta-World needs Python 3.13 or older.")
def test_segments_are_compared_and_lead_to_a_blind_trial(host, page):
    client = host.client
    definition = {"name": "nudge", "world": "metaworld", "prompt": "turn the dial", "horizon": 40}
    client.add_task(definition | {"setup": {"env": "dial-turn"}})
    client.wait(client.submit("collect", "metaworld.nudge", episodes=4, scripted=True).id)
    page.reload()
    page.get_by_role("link", name=re.compile("nudge")).click()
    page.get_by_role("link", name="Label").click()
    click(page, "Compare segments")
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
    assert page.evaluate("document.querySelector('video').duration") == pytest.approx(26 / 20, abs=0.06)
    photograph(page, "segments")
    for key in ("ArrowLeft", "ArrowDown"):
        answer(page, key)
    labels = client.labels("metaworld.nudge")
    assert [(label.label, label.segment_steps) for label in labels] == [("better", 25), ("tie", 25)]
    click(page, "Mark one")
    expect(page.get_by_text("4 left").or_(page.get_by_text("No new episodes"))).to_be_visible()
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        page.keyboard.press("u")
    assert len(client.labels("metaworld.nudge")) == 1
    with page.expect_response(lambda reply: reply.request.method == "POST") as submitted:
        click(page, "Tune from labels")
    job = client.cancel(submitted.value.json()["id"])
    assert (job.request["judge"], job.request["source"]) == ("person", "labels")
    exported = client.request("GET", "/api/tasks/metaworld.nudge/dataset/export").content
    stored = client.request(
        "POST", "/api/tasks/metaworld.dial_turn/dataset/file", files={"file": ("a.zip", exported)}
    )
    assert stored.json()["steps"] == 160


def test_actions_go_by_what_the_user_saw(host, page):
    client = host.client
    client.add_task({"name": "chop", "prompt": "chop trees", "horizon": 12, "reward": {"collect_wood": 1}})
    client.register("chop", prompt="explore")
    page.goto(f"{host.url}/#/tasks/chop")
    expect(page.get_by_text("version 1 is active", exact=True)).to_be_visible()
    page.route("**/api/tasks/chop", lambda route: None)  # So that the page cannot follow.
    page.wait_for_timeout(1000)
    client.register("chop", prompt="go north")
    with page.expect_response(lambda reply: "rollback" in reply.url) as refused:
        click(page, "Roll back")
    assert refused.value.status == 409 and client.skills("chop")[2].active
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    client.promote("chop", 0)
    expect(page.get_by_text("version 0 is active", exact=True)).to_be_visible()

    jobs = [client.submit("eval", "chop", episodes=100_000, seed=seed).id for seed in range(3)]
    middle = page.locator(".job", has_text=f"Job {jobs[1]}:").get_by_role("button", name="Cancel")
    expect(page.locator(".job")).to_have_count(3)
    middle.focus()
    expect(page.get_by_text("Evaluating")).to_be_visible()
    expect(middle).to_be_focused()
    middle.dispatch_event("pointerdown")  # As a touch scroll begins.
    assert client.job(jobs[1]).state == "queued"
    middle.dblclick(delay=900)
    assert [client.job(job).state for job in jobs] == ["running", "cancelled", "queued"]
    for job in jobs[::-2]:
        client.cancel(job)

    client.wait(client.submit("collect", "chop", episodes=4, per_start=2).id)
    page.get_by_role("link", name="Label").click()
    expect(page.get_by_text("2 left")).to_be_visible()
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("u")
    assert client.labels("chop") == []
    assert len(client.suggest_pairs("chop")) == 2 and client.check_labels("chop").labels == 0
    answer(page, "ArrowRight")
    page.get_by_text("Your labels").click()
    click(page, "Remove$")
    expect(page.get_by_text("None yet")).to_be_visible()

    client.wait(client.submit("tune", "chop", rounds=1, episodes=32, judge="person").id)
    page.get_by_role("link", name="Trial waiting").click()
    expect(page.get_by_text("if you prefer it in 15 of the 20 pairs")).to_be_visible()
    client.promote("chop", client.trials("chop")[0].candidate)
    expect(page.get_by_text("is out of date")).to_be_visible()
    click(page, "Dismiss")
    expect(page.get_by_role("heading", name="was promoted by hand")).to_be_visible()


@pytest.mark.parametrize("host", [{"world": "gymnasium", "backbones": {"car": CAR}}], indirect=True)
def test_a_task_for_someone_elses_policy_is_written_tuned_revised_and_removed(host, page):
    click(page, "Add a task")
    page.get_by_label("Name").fill("coast")
    page.get_by_label("Backbone").select_option("car")
    page.get_by_label("Reward").first.fill("reward")
    page.get_by_label("Steps").fill("20")
    page.get_by_label("Set-up").fill("id: MountainCarContinuous-v0")
    photograph(page, "add")
    click(page, "Add$")
    expect(page.get_by_text("reward: 1 × reward · id: MountainCarContinuous-v0")).to_be_visible()  # noqa: RUF001
    click(page, "Tune")
    page.get_by_label("Rounds").fill("5000")
    click(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("^rounds must"))
    page.get_by_label("Rounds").fill("4")
    photograph(page, "tune")
    click(page, "Start")
    expect(page.get_by_text("version 1 is active", exact=True)).to_be_visible()
    click(page, "Evaluate")
    click(page, "Start")
    expect(page.get_by_role("cell", name="as set up")).to_be_visible()
    click(page, "Film before and after")
    page.wait_for_function("() => document.querySelector('video')?.currentTime > 0")
    photograph(page, "own-policy")
    page.route("**/episodes/*/export*", lambda route: None)
    page.get_by_role("link", name="Label").click()
    expect(page.get_by_text("Drawing the episodes")).to_be_visible()
    page.unroute("**/episodes/*/export*")  # This lets the held requests go on.
    expect(page.get_by_role("button", name=re.compile("^Speed 0.25"))).to_be_visible()  # They last 0.7 s.
    page.keyboard.press("f")
    page.wait_for_function("() => document.querySelector('video')?.playbackRate === 0.5")
    page.get_by_role("link", name="agent-runtime").click()
    untuned, active = (skill.score.mean for skill in host.client.skills("coast"))
    expect(page.get_by_role("row", name="gymnasium.coast")).to_contain_text(
        re.compile(f"{untuned:.2f}.*{active:.2f}")
    )
    expect(page.get_by_role("link", name="minecraft.collect_wood")).to_be_hidden()
    photograph(page, "bank")

    page.get_by_role("link", name="gymnasium.coast").click()
    click(page, "Edit")
    text = page.get_by_label("Definition")
    text.fill(text.input_value().replace("metric: mean", "metric: success"))
    photograph(page, "edit")
    click(page, "Save")
    expect(page.get_by_role("row", name="Version 1").first).to_contain_text(
        re.compile(f"{active:.2f}.*revision 1")
    )

    page.get_by_role("link", name="agent-runtime").click()
    file = Path("coast.yaml")
    file.write_text("name: coast\nbackbone: car\nsetup: {id: MountainCarContinuous-v0}\nhorizn: 50")
    click(page, "Upload a task")
    page.get_by_label("Task file").set_input_files(file)
    click(page, "Upload$")
    expect(page.get_by_role("alert")).to_contain_text("horizn")
    file.write_text(file.read_text().replace("horizn", "horizon"))
    os.utime(file, (1, 1))
    click(page, "Upload$")
    expect(page.get_by_role("alert")).to_contain_text("Choose it again")
    page.get_by_label("Task file").set_input_files(file)
    click(page, "Upload$")
    expect(page.get_by_text("Revise the task?")).to_be_visible()
    assert host.client.task("coast").revision == 2
    click(page, "Revise")
    expect(page.get_by_text("was revised")).to_be_visible()

    click(page, "Remove task")
    expect(page.get_by_text("It has 2 skills")).to_be_visible()
    click(page, "Remove$")
    page.get_by_text("Removed (1)").click()
    click(page, "Restore")
    expect(page.get_by_text("version 1 is active", exact=True)).to_be_visible()
