"""A bank that is killed, moved, overwritten, damaged and mended."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from agent_runtime import BankError, Runtime
from hosts import until
from latent_store import Bank, Lineage, upkeep

LINEAGE = Lineage("a.b", "ffff", "toy")
KILLED_WRITER = """
import os, sys
import numpy as np
from latent_store import Bank, Lineage

bank = Bank("skills.db")
for _ in range(int(sys.argv[1])):
    with bank.write() as write:
        revision = write.tasks.save("a.b", {})
        write.skills.add(Lineage("a.b", "ffff", "toy"), np.ones(512, np.float32), revision.id, "prompt", "")
os.kill(os.getpid(), 9)
"""


def add_skills(count, location="skills.db"):
    with closing(Bank(location)) as bank:
        for _ in range(count):
            with bank.write() as transaction:
                revision = transaction.tasks.save("a.b", {})
                transaction.skills.add(LINEAGE, np.ones(512, np.float32), revision.id, "prompt", "")


def add_skills_and_die(count):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, str(count)]).returncode == -9
    assert Path("skills.db-wal").stat().st_size


def state_of(location="skills.db"):
    """How many skills it has, and its faults."""
    with closing(Bank(location)) as bank:
        report = upkeep.check(bank, lambda *_: None)
    return report.rows["skills"], report.faults


def copy_pair(source, destination):
    shutil.copy(source, destination)
    shutil.rmtree(f"{destination}.files", ignore_errors=True)
    shutil.copytree(f"{source}.files", f"{destination}.files")


def move_pair(source, destination):
    for ending in ("", ".files"):
        Path(source + ending).rename(destination + ending)


@pytest.mark.parametrize("carry", [move_pair, copy_pair])
def test_a_killed_bank_moves_whole_with_its_folder(carry):
    add_skills(3)
    add_skills_and_die(20)
    carry("skills.db", "moved.db")
    assert state_of("moved.db") == (23, [])
    add_skills(1, "moved.db")
    assert state_of("moved.db") == (24, [])


def test_so_does_one_that_was_killed_while_its_log_was_being_emptied():
    add_skills(3)
    add_skills_and_die(20)
    shutil.copytree(".", "whole")
    with closing(sqlite3.connect("whole/skills.db")) as connection:
        connection.execute("PRAGMA wal_checkpoint")
    with Path("skills.db").open("r+b") as database:  # A checkpoint writes pages in order.
        database.write(Path("whole/skills.db").read_bytes()[: 3 * 4096])
    move_pair("skills.db", "moved.db")
    assert state_of("moved.db") == (23, [])


def test_a_log_that_another_program_has_emptied_is_not_applied_again():
    add_skills_and_die(5)
    with closing(sqlite3.connect("skills.db")) as connection, connection:
        connection.execute("UPDATE skills SET reason = 'edited'")
    with closing(Bank("skills.db")) as bank, bank.read() as transaction:
        assert {skill.reason for skill in transaction.skills.all()} == {"edited"}


def test_without_hard_links_the_database_itself_holds_each_write(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    with closing(Bank("skills.db")) as held:
        held.prepare()
        add_skills(4)
        copy_pair("skills.db", "moved.db")
    assert state_of("moved.db") == (4, [])


@pytest.mark.parametrize("is_cold_copy", [False, True])
def test_a_backup_that_is_copied_over_a_killed_bank_is_that_backup(is_cold_copy):
    add_skills(3)
    if is_cold_copy:
        copy_pair("skills.db", "backup.db")
    else:
        with Runtime.open() as runtime:
            runtime.copy_bank("backup.db")
    add_skills_and_die(40)
    copy_pair("backup.db", "skills.db")
    assert state_of() == (3, [])
    assert len(list(Path().glob("skills.db-wal.*.unused"))) == 1


def test_a_database_that_is_behind_its_folder_takes_no_write_until_it_is_repaired(cli):
    add_skills(3)
    shutil.copy("skills.db", "older.db")
    add_skills(2)
    shutil.copy("older.db", "skills.db")
    checked = cli.run("bank", "check")
    assert checked.exit_code == 1 and "behind its folder" in checked.stdout
    with pytest.raises(BankError, match="behind its folder"):
        add_skills(1)
    assert "It is sound" in cli.text("bank", "check", "--repair")
    add_skills(1)
    assert state_of() == (4, [])


def test_episodes_that_the_database_lacks_show_that_it_is_behind(open_toy, location):
    runtime = open_toy(location)
    runtime.collect("walk", episodes=2)
    folder = runtime.bank.files.folder
    shutil.copytree(folder / "episodes/1", folder / "episodes/2")
    [fault] = runtime.check_bank().faults
    assert "behind its folder" in fault and runtime.check_bank(repair=True).faults == []
    assert len(list(folder.glob("set-aside/episodes/2.*/*"))) == 2


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_restoring_keeps_the_bank_that_it_replaces(cli, is_corrupt):
    add_skills(3)
    cli.text("bank", "backup", "backup.db")
    add_skills_and_die(4)
    if is_corrupt:
        Path("skills.db").write_bytes(b"no database" * 1000)
    restored = cli.json("bank", "restore", "backup.db")
    assert state_of() == state_of("backup.db") == (3, [])
    if is_corrupt:
        assert Path(restored["replaced"]).read_bytes().startswith(b"no database")
    else:
        assert state_of(restored["replaced"]) == (7, [])


def test_nothing_is_restored_from_a_faulty_backup_or_into_a_bank_in_use(cli, open_toy, dump):
    runtime = open_toy()
    runtime.collect("walk", episodes=2)
    runtime.copy_bank("backup.db")
    before = dump()
    assert "in use" in cli.error("bank", "restore", "backup.db")
    runtime.close()
    next(Path("backup.db.files/episodes/1").iterdir()).write_bytes(b"altered")
    assert "has been altered" in cli.error("bank", "restore", "backup.db")
    assert "no bank here" in cli.error("bank", "restore", "mistyped.db")
    assert "the bank itself" in cli.error("bank", "restore", "skills.db")
    assert dump() == before


def test_a_backup_of_damaged_files_says_so(cli, open_toy):
    runtime = open_toy()
    runtime.collect("walk", episodes=2)
    Path("skills.db.files", runtime.archive.get(1).file).write_bytes(b"altered")
    result = cli.run("bank", "backup", "backup.db")
    assert result.exit_code == 1 and "has been altered" in result.stdout


def test_a_repair_gives_up_lost_files_and_keeps_the_rest_usable(open_toy, location):
    runtime = open_toy(location)
    files = runtime.bank.files
    runtime.collect("walk", episodes=8)
    for better, worse in ((1, 2), (3, 4), (5, 1)):
        runtime.labels.add(better, "better", worse)
    trial = runtime.tune("walk", optimizer="naive", rounds=1, episodes=16, judge="person").blind_trial
    lost = [runtime.archive.get(2), runtime.blind_trials.stored_pair(trial, 0)[0]]
    (files.folder / lost[0].file).unlink()
    (files.folder / lost[1].file).write_bytes(b"altered")
    shutil.rmtree(files.folder / "optimizers")
    with pytest.raises(BankError, match="--repair"):
        runtime.copy_bank("refused.db")
    repaired = runtime.check_bank(repair=True)
    assert repaired.faults == [] == runtime.copy_bank("backup.db").faults
    assert runtime.blind_trials.get(trial).state == "superseded" and len(runtime.labels.of("walk")) == 3
    assert [path.read_bytes() for path in files.folder.glob("set-aside/episodes/*/*")] == [b"altered"]
    assert runtime.tune("walk", source="labels", rounds=1, judge="none").reward_model.labels == 2
    assert runtime.check_bank(repair=True).repairs == []


@pytest.mark.parametrize("damage", ["latent", "weights"])
def test_a_damaged_skill_never_plays_and_a_repair_falls_back_on_the_one_before(open_toy, damage):
    runtime = open_toy(config={"backbone": "layered"})
    runtime.register("walk", latent=[1, 2, 3])
    runtime.promote("walk", runtime.tune("walk", train="bitfit", rounds=1, episodes=16).candidate_version)
    if damage == "weights":
        shutil.rmtree("skills.db.files/weights")
    else:
        with closing(sqlite3.connect("skills.db")) as connection, connection:
            connection.execute(
                "UPDATE skills SET latent = ? WHERE version = 2", [np.ones(3, "<f4").tobytes()]
            )
    with pytest.raises(BankError, match="--repair"):
        runtime.agent("walk")
    assert len(runtime.check_bank().faults) == 1 and runtime.check_bank(repair=True).faults == []
    skills = [(skill.active, skill.damaged) for skill in runtime.skills("walk")]
    assert skills == [(False, False), (True, False), (False, True)]
    with pytest.raises(BankError, match="damaged"):
        runtime.promote("walk", 2)


def test_files_that_nothing_names_are_collected_once_no_writer_can_want_them(open_toy):
    runtime = open_toy()
    runtime.collect("walk", episodes=2)
    digest = "0" * 32
    spent = ["episodes/1/a.part", f"runs/1/{digest}.zst", f"episodes/1/{digest}.zst", f"videos/{digest}.mp4"]
    new = f"episodes/1/{'1' * 32}.zst"
    folder = Path("skills.db.files")
    for name in [*spent, new]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"left")
    for name in spent[2:]:
        os.utime(folder / name, (time.time() - 7200,) * 2)
    assert runtime.check_bank(repair=True).faults == []
    assert [name for name in [*spent, new] if (folder / name).exists()] == [new]


def test_writers_are_served_in_the_order_that_they_came():
    add_skills(1)
    served = []

    def write(number):
        with closing(Bank("skills.db")) as bank, bank.write():
            served.append(number)

    def waiting():
        inode = f":{Path('skills.db.files/locks/writers').stat().st_ino} "
        return sum(inode in line for line in Path("/proc/locks").read_text().splitlines())

    writers = [threading.Thread(target=write, args=[number]) for number in range(12)]
    with closing(Bank("skills.db")) as bank, bank.write():
        for count, writer in enumerate(writers, 1):
            writer.start()
            until(lambda count=count: waiting() == count, 20)
    for writer in writers:
        writer.join()
    assert served == list(range(12))


def test_text_that_is_not_valid_is_refused_by_name(open_toy):
    with pytest.raises(BankError, match="not valid text"):
        open_toy().task("wal\udcff")
