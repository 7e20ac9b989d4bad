import signal
import sqlite3
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import toys
from agent_runtime import HostError
from hosts import TOKEN, is_gone, until

PLUGIN = """
import os, sys, time
from pathlib import Path
from agent_runtime import contracts
import toys

class Mine(toys.Given):
    name = "mine"

    class Settings(contracts.Settings):
        file: Path | None = None

    def schedule(self, task, world):
        return contracts.Schedule(rounds=2, episodes=4)

    def improve(self, this_round):
        {}
        return contracts.Candidate(toys.GO_RIGHT)

@contracts.hookimpl
def optimizers():
    return [Mine]
"""
WAITS_IN_ROUND_2 = """
        with open("rounds", "a") as log: log.write(str(this_round.number))
        while this_round.number == 2 and not Path("go").exists(): time.sleep(0.05)
"""


def install(line):
    Path("mine.py").write_text(PLUGIN.format(line))


def start_waiting_job(start_host, **options):
    install(WAITS_IN_ROUND_2)
    host = start_host(plugins=["mine"], **options)
    job = host.client.submit("tune", "walk", optimizer="mine")
    until(lambda: Path("rounds").exists() and Path("rounds").read_text() == "12")
    return host, job.id


def test_a_faulty_plugin_fails_its_own_job_and_an_edit_needs_no_restart(start_host):
    install("pass")
    client = start_host(plugins=["mine"]).client
    faults = {
        "1 / 0": "'mine' failed: ZeroDivisionError",
        "print('last words'); os._exit(3)": "exited with status 3",
        "sys.exit(4)": "it called sys.exit(4)",
        "this is not Python at all": "failed to load",
    }
    for line, message in faults.items():
        install(line)
        job = client.wait(client.submit("tune", "walk", optimizer="mine").id)
        assert job.state == "failed" and message in job.error
    install("pass")
    nosy = client.submit("tune", "walk", optimizer="mine", settings={"file": "private"})
    assert "name a file on the host" in client.wait(nosy.id).error
    stages = []
    job = client.wait(
        client.submit("tune", "walk", optimizer="mine").id, lambda *report: stages.append(report)
    )
    assert (job.result["promoted"], job.result["after"], len(client.skills("walk"))) == (True, 10, 2)
    assert stages[0][0] == "Round 1 of 2"


def test_a_job_that_hangs_is_stopped(start_host):
    install("time.sleep(3600)")
    host = start_host({"stall_seconds": 10}, plugins=["mine"])
    job = host.client.wait(host.client.submit("tune", "walk", optimizer="mine").id)
    assert "no progress for 10 s" in job.error
    until(lambda: not host.descendants())


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_job_leaves_no_worker_and_resumes_where_it_was(start_host, how):
    host, job = start_waiting_job(start_host)
    processes = host.descendants()
    assert len(processes) == 2 and host.stop(how) == (0 if how == signal.SIGTERM else -how)
    until(lambda: all(map(is_gone, processes)), 0 if how == signal.SIGTERM else 60)
    assert all(entry["level"] == "INFO" for entry in host.log() if entry["level"] != "DEBUG")
    Path("go").touch()
    host.start()
    ended = host.client.wait(job)
    assert (ended.state, ended.attempts, Path("rounds").read_text()) == ("succeeded", 2, "122")
    assert [skill.active for skill in host.client.skills("walk")] == [False, True]


@pytest.mark.slow
def test_a_request_that_outlasts_the_shutdown_leaves_no_traceback(start_host):
    host = start_host()
    address = urlsplit(host.url)
    with closing(HTTPConnection(address.netloc)) as stalled:
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        stalled.request("POST", "/api/jobs", b"{", headers | {"Content-Length": "100"})
        host.client.skills("walk")  # By its answer, the host has also read the request before it.
        assert host.stop() == 0
    assert "Cancel 1 running task" in host.log_text() and "Traceback" not in host.log_text()


def test_a_job_whose_cancellation_was_stored_cannot_promote(start_host, dump):
    host, job = start_waiting_job(start_host)
    [process, _] = host.descendants()
    host.process.send_signal(signal.SIGSTOP)  # So that nothing but the bank can stop the job.
    try:
        with closing(sqlite3.connect("skills.db")) as connection, connection:
            connection.execute("UPDATE jobs SET state = 'cancelled', finished_at = 'now'")
        Path("go").touch()
        until(lambda: is_gone(process))
    finally:
        host.process.send_signal(signal.SIGCONT)
    assert any("Measuring after" in line for line in dump())
    assert (host.client.job(job).state, len(host.client.skills("walk"))) == ("cancelled", 1)


def test_the_command_line_finds_the_host_and_shares_its_bank(cli, start_host):
    assert "No host is serving" in cli.error("job", "list")
    host, running = start_waiting_job(start_host, server={"queue_length": 1})
    assert Path("skills.db.files/host.json").stat().st_mode & 0o077 == 0
    queued = cli.json("job", "submit", "eval", "walk", "--episodes", 3)["id"]
    assert "limit of 1 jobs" in cli.error("job", "submit", "eval", "walk")
    assert [job["state"] for job in cli.json("job", "list")] == ["queued", "running"]
    assert "Another host" in cli.start("serve", "--port", 0).communicate()[1]
    assert "Choose another" in cli.error("serve", "--port", host.url.rpartition(":")[2])
    assert cli.json("job", "cancel", running)["state"] == "cancelled"
    assert cli.json("job", "show", queued, "--wait")["result"]["episodes"] == 3
    with pytest.raises(HostError, match="already succeeded"):
        host.client.cancel(queued)
    assert cli.run("job", "show", running, "--wait").exit_code == 1
    assert len(cli.json("episode", "list", "walk")) == 8


def test_idle_time_goes_to_a_marked_task_until_it_plateaus(start_host):
    install("pass")
    client = start_host(plugins=["mine"], optimizer="mine").client
    client.keep_improving("walk", budget=1000, patience=1)
    first = until(lambda: next(client.jobs(state="running"), None))
    wanted = client.wait(client.submit("eval", "walk", episodes=2).id)
    assert wanted.result["version"] == 0, "A person's job goes first."
    [mark] = until(lambda: [mark for mark in client.task("walk").improving if mark.state != "improving"])
    assert (mark.state, mark.trials, mark.spent) == ("plateau", 2, 8 + 64 + 160 + 8), (
        "The second run races version 0."
    )
    assert client.job(first.id).result["promoted"] and client.job(first.id).attempts == 2
    assert client.skill("walk", 1).latent == toys.GO_RIGHT.tolist()


def test_continual_trials_get_ever_stricter(start_host):
    install("pass")
    client = start_host(plugins=["mine"], optimizer="mine", trial={"pairs": 2, "significance": 0.4}).client
    client.register("walk", latent=toys.GO_LEFT)
    client.keep_improving("walk", patience=1)
    until(lambda: client.task("walk").improving[0].state == "plateau")
    [job] = client.jobs()
    assert (job.result["trial"]["p_value"], job.result["promoted"]) == (0.25, False)
