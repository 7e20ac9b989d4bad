"""Each folder of `stored/` holds a bank, its config and its exports, as a release wrote them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import psycopg
import pytest
import safetensors.numpy

from agent_runtime import Runtime
from latent_store import CopiedFrom, schema

STORED = sorted(Path(__file__).with_name("stored").iterdir())


def test_the_present_format_has_a_folder():
    assert STORED[-1].name == schema.REVISION


def rows_of(columns=None):
    with closing(sqlite3.connect("skills.db")) as bank:
        tables = bank.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
        )
        columns = columns or {
            name: [column[1] for column in bank.execute(f"PRAGMA table_info({name})")] for (name,) in tables
        }
        quoted = {name: ", ".join(f'"{name}"' for name in names) for name, names in columns.items()}
        return columns, {name: set(bank.execute(f"SELECT {quoted[name]} FROM {name}")) for name in columns}


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(folder):
    shutil.unpack_archive(folder / "bank.zip")
    shutil.copy(folder / "runtime.yaml", ".")
    columns, before = rows_of()
    with Runtime.open() as runtime, Runtime.open("new.db") as new:
        assert runtime.check_bank().faults == [] and rows_of(columns)[1] == before
        assert [skill.active for skill in runtime.skills("stroll")] == [False, True, False]
        check_scores_are_the_reports(runtime)
        assert len(runtime.labels.of("stroll")) == 3 and len(runtime.demonstrations.of("stroll")) == 1
        assert len(runtime.scripts.outcomes(runtime.scripts.runs()[0]["id"])) == 1
        frames = [episode.observations() for episode in runtime.episodes("stroll")]
        assert len(frames) >= 16 and {frame.shape for frame in frames} == {(7, 64, 64, 3)}
        for version, name in enumerate(("latent.safetensors", "lora.safetensors"), 1):
            exported = safetensors.numpy.load_file(folder / name)
            assert np.array_equal(new.register("stroll", file=folder / name).latent, exported["latent"])
            runtime.export("stroll", name, version=version)
            np.testing.assert_equal(safetensors.numpy.load_file(name), exported)
            assert runtime.agent("stroll", version).act(frames[0][0]) in range(17)


def test_a_postgresql_bank_of_the_first_release_is_migrated(postgres):
    shutil.unpack_archive(STORED[0] / "bank.zip")
    url = postgres("files")
    with Runtime.open() as runtime:
        latents = [skill.latent for skill in runtime.skills("stroll")]
        runtime.copy_bank(url)
    with psycopg.connect(url.partition("?")[0]) as database:
        for table, column in (("skills", "checksum"), ("batches", "provenance"), ("jobs", "warnings")):
            database.execute(f"ALTER TABLE {table} DROP COLUMN {column}")
        database.execute("ALTER TABLE episodes DROP COLUMN events, DROP COLUMN variation")
        database.execute("ALTER TABLE skills DROP COLUMN copied_from, DROP COLUMN note")
        database.execute("DROP TABLE scores, removed_tasks, plan_versions")
        database.execute("UPDATE alembic_version SET version_num = '0006'")
    with Runtime.open(url) as runtime:
        assert runtime.check_bank().faults == []
        np.testing.assert_equal([skill.latent for skill in runtime.skills("stroll")], latents)
        check_scores_are_the_reports(runtime)


def check_scores_are_the_reports(runtime):
    prompt, tuned, untried = runtime.skills("stroll")
    assert (tuned.score.mean, tuned.score.task_revision) == (tuned.details["candidate"]["mean"], 1)
    assert prompt.score.mean == tuned.details["start"]["mean"] and untried.score is None


def test_sources_notes_and_removed_tasks_are_kept():
    shutil.unpack_archive(Path(__file__).with_name("stored") / "0009" / "bank.zip")
    with Runtime.open() as runtime:
        copied = runtime.skill("amble", 1)
        assert (copied.origin, copied.note) == ("transferred", "From the first stroll.")
        assert copied.copied_from == CopiedFrom("crafter.stroll", 1)
        assert runtime.restore_task("mistyped").task.full_name == "crafter.mistyped"
        assert runtime.import_skills(Path(__file__).with_name("stored") / "0009" / "set.zip", prefix="new_")
        assert runtime.skill("new_stroll").latent.tobytes() == runtime.skill("stroll").latent.tobytes()
