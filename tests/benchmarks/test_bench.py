import statistics
from pathlib import Path

import pytest

from agent_runtime_benchmarks import benchmarks
from agent_runtime_benchmarks.support.results import Results
from agent_runtime_benchmarks.transfer import holm
from ready_policies import trained
from small_config import SMALL


@pytest.fixture(autouse=True)
def small_budgets(cli, write_yaml):
    budgets = {"trial": {"pairs": 8}, "report_episodes": 8}
    write_yaml("runtime.yaml", SMALL | budgets | {"optimizers": {"pgt": {"rounds": 1, "episodes": 16}}})


def test_each_module_is_named_after_its_benchmark():
    for benchmark in benchmarks():
        assert benchmark.__module__ == f"agent_runtime_benchmarks.{benchmark.name.replace('-', '_')}"


@pytest.mark.slow
def test_pgt_reports_each_cell_and_resumes_from_its_files(cli):
    command = ("bench", "pgt", "--set=tasks=[make_wood_pickaxe]", "--set=episodes=8", "--set=seeds=2")
    figures = cli.json(*command)
    assert [row["measure"] for row in figures["rows"]] == ["early", "id", "ood"]
    for row, summary in zip(figures["rows"], figures["summary"], strict=True):
        assert row["gain"] == pytest.approx(statistics.mean(row["each"]) - row["before"])
        assert summary["median_relative"] == pytest.approx(row["gain"] / row["before"])

    written = {path: path.stat().st_mtime_ns for path in Path("bench/cache").rglob("*.json")}
    printed = cli.text(*command)
    assert "| make_wood_pickaxe" in printed
    assert written == {path: path.stat().st_mtime_ns for path in written}
    results = Results.read(Path("bench/pgt.jsonl"))
    assert results.findings.markdown == printed.strip() and len(results.cells) == len(written) >= 3
    assert not Path("skills.db").exists()


@pytest.mark.slow
def test_stock_scores_by_the_games_own_counters(cli):
    settings = ("tasks=[collect_wood]", "scripts=[coal_run]", "episodes=2")
    found = cli.json("bench", "stock", *(f"--set={setting}" for setting in settings))
    assert found["rows"][0]["before"] > 3
    assert found["scripts"][0]["run"]["mean"] > 0


@pytest.mark.slow
def test_labels_reports_each_count_and_error_rate(cli, write_yaml):
    short = {"pgt": {"rounds": 1, "episodes": 16}}
    write_yaml("runtime.yaml", {"workers": 1, "trial": {"blind_pairs": 5}, "optimizers": short})
    sizes = ("--set", "labels=[6]", "--set", "repeats=1", "--set", "episodes=4")
    rows = cli.json("bench", "labels", *sizes)["rows"]
    assert [(row["labels"], row["wrong"]) for row in rows] == [(6, 0), (6, 0), (6, 0.2)] * 2
    assert 0 <= rows[0]["before"] <= 100 and any(row["gain"] for row in rows)


@pytest.mark.slow
def test_elicit_tunes_from_the_reward_and_from_demonstrations(cli):
    rows = cli.json("bench", "elicit", "--set", "demonstrations=2", "--set", "large_budget=1000")["rows"]
    assert rows[0]["training_episodes"] == rows[1]["training_episodes"]
    assert [row["rounds"][0]["pairs"] for row in rows if row["source"] == "demos"] == [2 * 16] * 3
    assert "all tie" in rows[1]["reason"]


@pytest.mark.slow
def test_host_times_each_read_and_follows_memory(cli):
    sizes = ("--set", "tasks=3", "--set", "requests=2", "--set", "jobs=2")
    figures = cli.json("bench", "host", *sizes)
    assert len(figures["times"]) == 11 and all(
        0 < time["p50"] <= time["p95"] for time in figures["times"].values()
    )
    assert [sample["jobs"] for sample in figures["memory"]] == [1, 2]


SHORT = ("--set", "episodes=4", "--set", "horizon=60", "--set", "budget=200")


@pytest.mark.slow
def test_long_horizon_pairs_each_arm_with_the_improved_plan(cli):
    goals = ("--set=goals=[wood_pickaxe]", "--set=rivals=[wood_pickaxe]")
    figures = cli.json("bench", "long-horizon", *SHORT, *goals)
    untuned, improved, *others = figures["rows"]
    assert improved["arm"] == "plan, improved" and improved["success_rate"] > 0
    assert others[-1]["steps"] == pytest.approx(improved["steps"], rel=0.5)
    for row in (untuned, *others):
        assert row["change"]["gain"] == pytest.approx(row["success_rate"] - improved["success_rate"])


@pytest.mark.slow
def test_crafter_score_is_the_geometric_mean_of_22_rates(cli):
    figures = cli.json("bench", "crafter-score", *SHORT)["untuned"]
    rates = list(figures["rates"].values())
    assert len(rates) == 22 and figures["rates"]["collect_wood"] > 0
    assert figures["score"] == pytest.approx(
        statistics.geometric_mean([1 + 100 * rate for rate in rates]) - 1
    )


def test_planning_times_every_item(cli):
    empty, _ = cli.json("bench", "planning", "--set", "world=crafter")["rows"]
    assert (empty["items"], empty["planned"]) == (20, 18)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arms", "stages"), [("objectives", 7, 1), ("parts", 6, 1), ("continual", 7, 4)]
)
def test_the_quick_preset_searches_step_sizes_and_scores_every_arm(cli, write_yaml, name, arms, stages):
    write_yaml("runtime.yaml", SMALL)
    figures = cli.json("bench", name, "--set", "preset=quick")
    assert len(figures["scores"]) == 2 * arms * stages
    assert {search["label"] for search in figures["searches"]} == set(figures["settings"])
    assert all(
        turn["metrics"]["kl"] == pytest.approx(0.05, rel=0.3) for turn in figures["turns"] if turn["metrics"]
    )
    assert any(turn["metrics"] for turn in figures["turns"])
    assert {turn["episodes"] for turn in figures["turns"]} == ({16, 32} if name == "objectives" else {16})


@pytest.mark.slow
def test_speed_times_rollouts_and_tunings(cli):
    sizes = ("episodes=8", "repeats=1", "rounds=1", "cart_pole_steps=64", "plain=[1, 8, 1]", "scored=2")
    checkout = f"baseline={Path(__file__).parents[2]}"
    settings = (*sizes, checkout, "default_tasks=[]")
    figures = cli.json("bench", "speed", *(f"--set={setting}" for setting in settings))
    assert [len(rates) for rates in figures["by_world"].values()] == [4, 5]
    assert next(iter(figures["tunes"].values()))["episodes"] == 256 + 2 * 512 + 2 * 256
    assert all(tuning["mean"] > 3 for tuning in figures["tunings"])


@pytest.mark.slow
def test_episodes_counts_what_each_optimizer_played(cli):
    tasks = ("--set", "tasks=[collect_wood]", "--set", "development=[collect_wood]", "--set", "scored=4")
    evolution = "evolution={rounds: 1, settings: {population: 4, repeats: 2}}"
    arms = ("--set", "arms={pgt: {episodes: 16}}", "--set=sigmas=[1]", "--set=rates=[]", "--set", evolution)
    gains = cli.json("bench", "episodes", *tasks, *arms)["gains"]
    assert [rows[0]["episodes"] for rows in gains.values()] == [16, 8]


@pytest.mark.slow
def test_scale_multiplies_one_size_at_a_time(cli):
    rows = cli.json("bench", "scale", "--set", "episodes=2", "--set", "horizon=3", "--set", "tasks=1")["rows"]
    assert [row["steps"] for row in rows] == [6, 60, 60, 6]


@pytest.mark.slow
def test_search_plays_as_many_episodes_in_a_larger_bank(cli):
    rows = cli.json("bench", "search", "--set", "skills=[5, 50]", "--set", "episodes=16")["rows"]
    assert [(row["skills"], row["episodes"]) for row in rows] == [(5, 16), (50, 16)]


@pytest.mark.slow
def test_zoo_gives_each_method_as_many_steps(cli, write_yaml):
    write_yaml("runtime.yaml", SMALL)
    folder = trained("sac-HalfCheetah-v3.zip").parent
    sizes = ("episodes={cheetah: 32}", "scored=2", "seeds=1", "sigmas=[0.1]", f"policies={folder}")
    rows = cli.json("bench", "zoo", *(f"--set={setting}" for setting in sizes))["rows"]
    assert [row["method"] for row in rows] == ["pgt", "CMA-ES, sigma 0.1", "Stable-Baselines3"]
    assert {row["steps"] for row in rows} == {32 * 100}
    assert all(-1000 < row["after"] < -10 for row in rows)
    assert all(row["before"] == pytest.approx(max(row["greedy"], row["sampled"])) for row in rows)


@pytest.mark.slow
def test_transfer_judges_the_second_half_of_a_stream(cli):
    sizes = ("tasks=2", "orders=1", "scored=4")
    figures = cli.json("bench", "transfer", *(f"--set={setting}" for setting in sizes))
    [row] = figures["rows"]
    assert row["is_intact"] and row["cold_episodes"] == 16 < row["episodes"]


def test_holm_stops_at_the_first_p_value_above_its_level():
    assert holm([0.04, 0.01, 0.03], 0.05) == [False, True, False]
    assert holm([0.04, 0.01, 0.02], 0.05) == [True, True, True]
