import statistics
from pathlib import Path

import pytest

from conftest import SMALL


@pytest.fixture(autouse=True)
def small_budgets(cli, write_yaml):
    write_yaml("runtime.yaml", SMALL | {"optimizers": {"pgt": {"rounds": 1, "episodes": 16}}})


def test_pgt_reports_each_cell_and_resumes_from_its_files(cli):
    command = ("bench", "pgt", "--set", "tasks=[collect_sapling, make_wood_pickaxe]", "--set", "episodes=16")
    figures = cli.json(*command)
    assert len(figures["rows"]) == 2 * 2 * 2
    for row in figures["rows"]:
        assert row["gain"] == pytest.approx(row["after"] - row["before"])
        assert row["promoted"] or row["gain"] == 0
    counted = [
        row["gain"] / row["before"]
        for row in figures["rows"]
        if (row["preset"], row["split"], row["saturated"]) == ("default", "id", False)
    ]
    assert figures["summary"][0]["median_relative"] == pytest.approx(statistics.median(counted))

    written = {path: path.stat().st_mtime_ns for path in Path("bench").rglob("*") if path.is_file()}
    assert "| make_wood_pickaxe" in cli.text(*command)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert {path.suffix for path in written} == {".json"} and not Path("skills.db").exists()


def test_stock_scores_by_the_games_own_counters(cli):
    [row] = cli.json("bench", "stock", "--set", "tasks=[collect_wood]", "--set", "episodes=2")["rows"]
    assert row["before"] > 3
