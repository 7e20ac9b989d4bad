"""The libraries' own simulator classes and launch scripts, with the stand-in in the place of `java`.

MineRL's are included if TEST_MINERL_PYTHON names an interpreter that has them.
"""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import minecraft_stand_in
import minecraft_toys
import minestudio_toys
from agent_runtime import AgentRuntimeError, Runtime
from agent_runtime.testing import check_world
from agent_runtime_plugins.worlds.minecraft import game_process
from agent_runtime_plugins.worlds.minecraft.world import MinecraftWorld
from hosts import is_gone, until

pytestmark = pytest.mark.own_workers
MINERL = os.environ.get("TEST_MINERL_PYTHON")
WORLDS = ["minecraft", pytest.param("minerl", marks=pytest.mark.skipif(not MINERL, reason="No MineRL."))]


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    programs = {
        "java": f'exec {sys.executable} {minecraft_stand_in.__file__} "$@"',
        "xvfb-run": 'shift; "$@"',
    }
    for name, line in programs.items():
        Path(name).write_text(f"#!/bin/sh\n{line}\n")
        Path(name).chmod(0o755)
    Path("engine/build/libs").mkdir(parents=True)
    Path("engine/build/libs/mcprec-6.13.jar").touch()
    for name, value in {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "DISPLAY": ":0",
        "STAND_IN": tmp_path,
        "MINESTUDIO_DIR": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))


def logged(key):
    lines = Path("log").read_text().splitlines() if Path("log").exists() else []
    return [entry for entry in map(json.loads, lines) if key in entry]


def games_are_gone():
    return all(
        not psutil.pid_exists(one["pid"]) or is_gone(psutil.Process(one["pid"])) for one in logged("launched")
    )


@pytest.fixture
def open_runtime(checkpoints, write_yaml):
    def open_one(backbones=None, **settings):
        write_yaml(
            "runtime.yaml",
            {
                **{
                    "workers": 1,
                    "trial": {"pairs": 2},
                    "report_episodes": 2,
                    "optimizers": {"pgt": {"rounds": 1, "episodes": 6}},
                },
                "worlds": {"minecraft": settings, "minerl": settings | {"python": MINERL}},
                "backbones": {"tiny-steve": {"folder": str(checkpoints.folder / "steve")}}
                | (backbones or {}),
            },
        )
        return Runtime.open(plugins=[minestudio_toys, minecraft_toys])

    return open_one


@pytest.mark.parametrize("world", WORLDS)
def test_tune_reaches_the_bank_through_a_dropped_socket_and_a_hang(open_runtime, world):
    Path("drop").touch()
    Path("hang").touch()
    setup = {"seed": 77, "spawns": [[1, 70, 2]], "inventory": {0: "iron_axe"}}
    task = {
        "name": "chop",
        "world": world,
        "prompt": "chop",
        "horizon": 24,
        "setup": setup,
        "mask": ["inventory"],
    }
    with open_runtime(step_seconds=5, restart_every=10) as runtime:
        runtime.add_task(task | {"reward": {"mine_block.oak_log": 1, "climb": 0.1}}, backbone="tiny-steve")
        result = runtime.tune(f"{world}.chop", backbone="tiny-steve")
        episodes = list(runtime.episodes(f"{world}.chop", backbone="tiny-steve"))
    assert (result.candidate_version, result.lost, len(episodes)) == (1, 0, 6)
    assert [one["fault"] for one in logged("fault")] == ["drop", "hang"]
    # One for each fault, one to play, and one more after ten episodes.
    assert len(logged("launched")) == 4 and until(games_are_gone)
    assert [one["seed"] for one in logged("seed")] == [["77"]] * (6 + 4 + 4 + 2)
    assert 'type="iron_axe"' in logged("seed")[0]["mission"]
    assert (world == "minerl") == ('<Placement x="1.5" y="70.0"' in logged("seed")[-1]["mission"])
    for episode in episodes:
        assert (
            episode.observations().shape == (25, 32, 32, 3)
            and (episode.observations()[..., 1:] == [100, 200]).all()
        )
        assert episode.events.get("mine_block.oak_log", [0])[0] == 0
    assert any("mine_block.oak_log" in one.events for one in episodes)
    with closing(sqlite3.connect("skills.db")) as bank:
        [[sampling]] = bank.execute("SELECT DISTINCT sampling FROM batches").fetchall()
    assert json.loads(sampling) == {"guidance": 6, "temperature": 1}


def test_a_tasks_commands_are_sent_and_a_script_crafts_through_the_simulator(open_runtime):
    with open_runtime() as runtime:
        runtime.evaluate("minecraft.survive_combat", backbone="striker", episodes=1)
        commands = [one["command"] for one in logged("command")]
        assert (
            commands[3].startswith("/tp @p -")
            and commands[3].endswith(" 180 0")
            and "/time set night" in commands
        )
        assert [line.split()[1] for line in commands[-3:]] == ["minecraft:spider"] * 3
        assert 'slot="39" type="diamond_helmet"' in logged("seed")[0]["mission"]
        script = MinecraftWorld().builtin_scripts()["wooden_sword"]
        assert runtime.run(script, episodes=1, backbone="striker").success_rate == 1
        assert all(one.ok for one in runtime.doctor(["minecraft"]) if one.what != "OpenGL")
    assert until(games_are_gone)


@pytest.mark.slow
def test_skillforge_gives_the_table_and_resumes(open_runtime, checkpoints):
    with open_runtime() as runtime:
        settings = {"backbones": ["tiny-steve"], "tasks": ["collect_wood"], "episodes": 2}
        findings = runtime.bench("skillforge", "bench", settings=settings)
        resets = len(logged("seed"))
        assert (
            runtime.bench("skillforge", "bench", settings=settings) == findings
            and len(logged("seed")) == resets
        )
        assert [row["split"] for row in findings.figures["rows"]] == [
            "id",
            "ood",
        ] and "| collect_wood |" in findings.markdown
        assert {tuple(one["seed"]) for one in logged("seed")} == {("19961103",), ("12345",)}
        sizes = {"backbone": "tiny-steve", "steps": 12, "epochs": 3, "whole_epochs": 3}
        assert runtime.bench("update-speed", "bench", settings=sizes).figures["gradient_gap"] < 1e-3


def test_the_manual_plays_an_exported_latent_in_plain_minestudio(open_runtime, checkpoints):
    with open_runtime() as runtime:
        runtime.export("minecraft.collect_wood", "wood.npy", backbone="tiny-steve")
    manual = (Path(__file__).parents[2] / "docs/minecraft.md").read_text()
    code = manual.partition("```python\n")[2].partition("```")[0]
    code = code.replace("CraftJarvis/MineStudio_STEVE-1.official", str(checkpoints.folder / "steve"))
    code = "import minestudio_toys\n" + code.replace("128, 128", "32, 32").replace("range(128)", "range(24)")
    # MineStudio's `close` leaves a watcher of its own running.
    code += f"import os, {game_process.__name__} as game; game.end_descendants(os.getpid())"
    variables = os.environ | {"PYTHONPATH": str(Path(minestudio_toys.__file__).parent)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert printed.splitlines()[-1].startswith("{") and len(logged("seed")) == 1


def test_the_game_dies_with_a_killed_host():
    code = f"from {MinecraftWorld.__module__} import MinecraftWorld as World\n"
    code += "env = World().make(World.Setup()); env.reset(); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as host:
        host.stdout.readline()
        assert logged("launched") and not games_are_gone()
        host.send_signal(signal.SIGKILL)
    assert until(games_are_gone)


def test_the_world_conforms():
    check_world(MinecraftWorld, actions=[[5, 7], [8640, 60], [2, 0]])


@pytest.mark.parametrize(
    ("fault", "message"),
    [("engine", "download_engine"), ("java", "Java 8 is needed"), ("launch", "no answer to `reset`")],
)
def test_what_would_prompt_or_hang_is_an_error(fault, message):
    if fault == "engine":
        Path("engine/build/libs/mcprec-6.13.jar").unlink()
    else:
        version = "17.0.2" if fault == "java" else "1.8.0"
        Path("java").write_text(
            f"""#!/bin/sh\n[ $1 = -version ] && echo 'version "{version}"' || sleep 600\n"""
        )
    world = MinecraftWorld(MinecraftWorld.Settings(launch_seconds=5, reset_seconds=1))
    with closing(world.make(world.Setup())) as env, pytest.raises(AgentRuntimeError, match=message):
        env.reset()
