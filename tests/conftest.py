import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import settings
from typer.testing import CliRunner

import postgres as postgres_server
import structured_toys
import toys
from agent_runtime import Runtime
from agent_runtime.cli import app
from agent_runtime.contracts import Episode, Preferences, Round, Schedule
from agent_runtime.contracts.weights import with_weights
from agent_runtime.rollouts.local_executor import LocalExecutor
from agent_runtime.testing import toy_task
from small_config import SMALL
from toys import WALK

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, so the default bank and config are its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AGENT_RUNTIME_BANK", raising=False)


class _KeptExecutor(LocalExecutor):
    def close(self):
        """Its workers die with this process."""


_kept_executor = cache(_KeptExecutor)


@pytest.fixture(autouse=True)
def kept_workers(request, monkeypatch):
    """Tests share workers, since each takes seconds to import torch. Those marked `own_workers` do not."""
    if not request.node.get_closest_marker("own_workers"):
        monkeypatch.setattr("agent_runtime.runtime.LocalExecutor", _kept_executor)


@pytest.fixture(scope="session")
def postgres():
    """A function from a folder for its files to the URL of a new bank."""
    with postgres_server.server() as new_bank:
        yield new_bank


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request):
    """Of a new bank."""
    return "skills.db" if request.param == "sqlite" else request.getfixturevalue("postgres")("files")


@pytest.fixture
def bank_copy(request, location):
    """A function from a new folder to the location of a copy of the closed bank at `location`."""

    def copied(folder):
        Path(folder).mkdir()
        if location != "skills.db":
            shutil.copytree("files", Path(folder, "files"))
            return request.getfixturevalue("postgres")(Path(folder, "files"), copy_of=location)
        for path in Path().glob("skills.db*"):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path)
        return f"{folder}/skills.db"

    return copied


@pytest.fixture
def write_yaml():
    def write(name, content):
        Path(name).write_text(yaml.safe_dump(content))
        return name

    return write


@pytest.fixture
def open_toy(write_yaml):
    """Opens runtimes on the line world, with the task `walk` added."""
    with ExitStack() as stack:

        def open_one(bank="skills.db", task=None, config=None, plugins=(), **options):
            write_yaml("runtime.yaml", SMALL | {"world": "line"} | (config or {}))
            runtime = stack.enter_context(Runtime.open(bank, plugins=[toys, *plugins], **options))
            runtime.add_task(write_yaml("walk.yaml", WALK | (task or {})))
            return runtime

        yield open_one


@pytest.fixture
def open_lift(write_yaml):
    """Opens a runtime with the task `lift`, whose observation is a dictionary, changed by these keys."""
    with ExitStack() as stack:

        def open_runtime(bank="skills.db", **keys):
            write_yaml("runtime.yaml", SMALL | structured_toys.CONFIG)
            runtime = stack.enter_context(Runtime.open(bank, plugins=[structured_toys]))
            runtime.add_task(structured_toys.TASK | keys)
            return runtime

        yield open_runtime


@pytest.fixture
def dump():
    """Everything in a bank's database, to show that nothing changed."""

    def read(bank="skills.db"):
        with closing(sqlite3.connect(f"file:{bank}?mode=ro", uri=True)) as connection:
            return list(connection.iterdump())

    return read


class CommandLine:
    """Runs commands in this process, which spares each the import of torch."""

    def run(self, *arguments):
        return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)

    def text(self, *arguments):
        result = self.run(*arguments)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--json"))

    def error(self, *arguments):
        result = self.run(*arguments)
        assert result.exit_code != 0
        assert result.stdout == ""
        return result.stderr

    def start(self, *arguments, **options):
        """The real program, in a process of its own."""
        command = [sys.executable, "-m", "agent_runtime", *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.fixture
def cli(write_yaml):
    write_yaml("runtime.yaml", SMALL)
    return CommandLine()


@pytest.fixture
def make_episode():
    def make(seed=0, score=0.0, features=None, actions=None):
        actions = np.zeros(1, int) if actions is None else actions
        return Episode(seed, score, actions, np.zeros(len(actions)), {}, False, None, lambda: features)

    return make


@pytest.fixture
def make_round():
    """A round on the conformance suite's tiny task, played in this process."""
    frozen = toy_task.ToyBackbone()

    def make(weights=None, task="paid", latent=(0, 0, 0, 0), paid=None, lasting=None, count=64):
        weights = weights or {}
        latent = np.array(latent, np.float32)
        policy = with_weights(frozen, weights)
        episodes = toy_task.played(policy, latent, 0, count, 8)
        if paid is not None:
            for episode in episodes:
                object.__setattr__(episode, "score", float((episode.actions == paid).sum()))
        return Round(
            number=1,
            schedule=Schedule(rounds=1),
            task=toy_task.TASK.model_copy(update={"name": task}),
            backbone=policy,
            latent=latent,
            episodes=episodes,
            preferences=Preferences.from_scores(episodes),
            rollouts=None,
            state={},
            random=np.random.default_rng(0),
            weights=weights,
            lasting={} if lasting is None else lasting,
            original=frozen,
        )

    return make
