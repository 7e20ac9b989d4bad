"""A bank with many tasks and skills."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agent_runtime import Runtime

TASK = "crafter.collect_wood"
SKILLS_A_TASK = 10
_COPIES = f"""
CREATE TEMP TABLE numbers AS WITH RECURSIVE up(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up LIMIT {{tasks}})
    SELECT n + 100 AS id, printf('task_%06d', n) AS name FROM up;
CREATE TEMP TABLE steps AS SELECT key AS n FROM json_each('{list(range(SKILLS_A_TASK))}');
INSERT INTO task_revisions SELECT numbers.id, 'crafter.' || name, 1, json_set(definition, '$.name', name), 0,
    created_at FROM numbers, task_revisions WHERE task_revisions.id = 1;
INSERT INTO lineages SELECT numbers.id, 'crafter.' || name, fingerprint, backbone, {SKILLS_A_TASK}, 0
    FROM numbers, lineages WHERE lineages.id = 1;
INSERT INTO skills SELECT NULL, numbers.id, n, latent, numbers.id, origin, parent, optimizer, reason, details,
    created_at, NULL, checksum, NULL, NULL FROM numbers, steps, skills
    WHERE skills.lineage_id = 1 AND skills.version = min(n, 1);
INSERT INTO activations SELECT NULL, numbers.id, version, action, reason, created_at
    FROM numbers, activations WHERE activations.id = 1;
"""


def filled_bank(folder: Path, tasks: int) -> Path:
    """A new bank with copies of a real task, its prompt and a really tuned skill."""
    folder.mkdir(parents=True)
    (folder / "small.yaml").write_text("trial: {pairs: 8}\nreport_episodes: 8")
    with Runtime.open(folder / "skills.db", folder / "small.yaml", workers=1) as runtime:
        runtime.tune(TASK, rounds=8, episodes=8)
    with closing(sqlite3.connect(folder / "skills.db")) as connection:
        connection.executescript(f"BEGIN; {_COPIES.format(tasks=tasks)} COMMIT;")
    return folder / "skills.db"
