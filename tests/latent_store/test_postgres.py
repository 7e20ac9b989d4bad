"""What is particular to a bank on PostgreSQL. The tests of this folder run on both databases."""

import signal
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import pytest

from agent_runtime import HostError, Runtime
from hosts import TOY_CONFIG, RunningHost, is_gone, until
from latent_store import Bank, BankError
from toys import WALK

WAITING = """
import os, time
from pathlib import Path
from agent_runtime import contracts
import toys

class Waiting(contracts.Optimizer):
    name = "waiting"

    def schedule(self, task, world):
        return contracts.Schedule(rounds=2, episodes=4)

    def improve(self, this_round):
        with open("../rounds", "a") as log: log.write(f"{Path.cwd().name}{this_round.number} ")
        while this_round.number == 2 and not Path("../go").exists(): time.sleep(0.05)
        return contracts.Candidate(toys.GO_RIGHT)

@contracts.hookimpl
def optimizers():
    return [Waiting]
"""


def rounds():
    return Path("rounds").read_text().split() if Path("rounds").exists() else []


@pytest.mark.slow
def test_a_silent_hosts_job_is_taken_over_once_and_resumed(postgres):
    Path("waiting.py").write_text(WAITING)
    config = TOY_CONFIG | {
        "bank": postgres("shared"),
        "plugins": ["../waiting.py"],
        "server": {"takeover_seconds": 6},
    }
    with ExitStack() as stack:
        hosts = {}
        for name in "ab":
            Path(name).mkdir()
            hosts[name] = stack.enter_context(RunningHost(name, config, ["toys"]))
        hosts["a"].client.add_task(WALK)
        job = hosts["b"].client.submit("tune", "walk", optimizer="waiting")
        until(lambda: len(rounds()) == 2)
        first = rounds()[0][0]
        second = "ab".replace(rounds()[0][0], "")
        assert all(
            "hunter2" not in " ".join(descendant.cmdline()) for descendant in hosts[first].descendants()
        )
        with closing(Bank(config["bank"])) as bank:

            def beats():
                with bank.read() as transaction:
                    return transaction.jobs.get(job.id).beats

            until(lambda: beats() > 8)  # Longer than the patience, so a living host keeps its job.
        assert hosts[second].client.job(job.id).attempts == 1
        children = hosts[first].descendants()
        hosts[first].stop(signal.SIGKILL)
        until(lambda: all(map(is_gone, children)) and len(rounds()) == 3)
        Path("go").touch()
        client = hosts[second].client
        done = client.wait(job.id)
        assert (done.state, done.attempts, rounds()) == (
            "succeeded",
            2,
            [f"{first}1", f"{first}2", f"{second}2"],
        )
        assert [skill.active for skill in client.skills("walk")] == [False, True]
        for path, status in ((f"/api/jobs/{2**62}", 404), ("/api/tasks/a%00b", 409)):
            with pytest.raises(HostError) as refusal:
                client.request("GET", path)
            assert refusal.value.status == status
        assert client.request("GET", "/api/jobs", params={"offset": 2**60}).json() == []
        assert "hunter2" not in hosts[first].log_text() + hosts[second].log_text()


def test_a_tuning_run_gives_the_same_on_either_database(open_toy, postgres):
    runtimes = [open_toy(bank) for bank in ("skills.db", postgres("shared"))]
    first, second = (runtime.tune("walk", rounds=2, episodes=32) for runtime in runtimes)
    assert first == second and first.promoted
    for runtime in runtimes:
        for name in ("a-b", "a_a", "ab", "ä"):
            runtime.add_task(WALK | {"name": name})
    first, second = ([one["name"] for one in r.task_library.as_json("line", "", 3)] for r in runtimes)
    assert first == second == ["a-b", "a_a", "ab"]


def test_a_wrong_url_names_its_fault_and_not_its_password(postgres):
    url = postgres("shared")
    with closing(Bank(url)) as bank:
        bank.prepare()
    foreign = postgres("other")
    with psycopg.connect(foreign.partition("?")[0]) as connection:
        connection.execute("CREATE TABLE customers (name text)")
    faults = {
        url.partition("?")[0]: "Give its full path",
        f"{url}-unmounted": "does not hold the files of the bank",
        postgres("shared"): "holds the files of another bank",
        url.replace("/bank_", "/absent_"): "does not exist. Check its server",
        url.replace("127.0.0.1:", "127.0.0.1:port"): "malformed",
        foreign: "another program's database",
    }
    for wrong, message in faults.items():
        with pytest.raises(BankError, match=message) as refusal, Runtime.open(wrong) as runtime:
            runtime.bank.prepare()
        assert "hunter2" not in str(refusal.value)
