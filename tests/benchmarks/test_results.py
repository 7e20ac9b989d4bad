"""The result files in the repository, and the page that quotes them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent_runtime import AgentRuntimeError
from agent_runtime_benchmarks.support.results import Results

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "benchmarks" / "results"


def figures_of(benchmark):
    return Results.read(FOLDER / f"{benchmark}.jsonl").findings.figures


def headlines():
    """As the README and the summary write them."""
    found = {f"{group['median_relative']:+.0%}" for group in figures_of("pgt")["summary"]}
    tuned = [row for row in figures_of("zoo")["rows"] if row["method"] == "pgt"]
    found |= {f"{row[when]:.1f}" for row in tuned for when in ("before", "after")}
    plans = [row for row in figures_of("long-horizon")["rows"] if row["arm"].startswith("plan")]
    found |= {f"{row['success_rate']:.1%}" for row in plans}
    found |= {f"{side['score']:.1f}" for side in figures_of("crafter-score").values()}
    return found | {f"{row['gain']:+.2f}" for row in figures_of("labels")["rows"]}


def name_of(file):
    return str(file.relative_to(FOLDER).with_suffix(""))


@pytest.mark.parametrize("file", sorted(FOLDER.rglob("*.jsonl")), ids=name_of)
def test_the_manual_quotes_each_result_file(file):
    stamp = Results.read(file).stamp
    assert stamp.benchmark == file.stem and stamp.commit and not stamp.dirty
    assert re.search(f"generated: results {name_of(file)} ", (ROOT / "docs/results.md").read_text())


def test_headline_figures_are_those_of_the_result_files():
    summary = (ROOT / "docs/results.md").read_text().partition("\n## ")[0]
    for text in (summary, (ROOT / "README.md").read_text()):
        quoted = set(re.findall(r"\*\*([-+]?[\d.]+%?)\*\*", text))
        assert len(quoted) > 5 and quoted <= headlines()


def test_the_manuals_command_prints_a_file_and_makes_none():
    command = [sys.executable, "-m", "agent_runtime_benchmarks", FOLDER / "stock.jsonl"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    results = Results.read(FOLDER / "stock.jsonl")
    assert results.stamp.commit in printed and printed.endswith(f"{results.findings.markdown}\n")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("content", [b"", b"{}\n{}\n", b"[1]\n2\n", b"| a table |\n", b"\xff\xfe\x00"])
def test_another_file_is_refused(content):
    Path("other.jsonl").write_bytes(content)
    with pytest.raises(AgentRuntimeError, match="not a benchmark's results file"):
        Results.read(Path("other.jsonl"))
