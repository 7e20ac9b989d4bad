"""The promotion trial: a candidate against the active skill, on paired seeds that nothing has seen."""

from dataclasses import dataclass

from agent_runtime.tuning import starts
from agent_runtime.tuning.jobs import Start
from agent_runtime.tuning.players import Player
from agent_runtime.tuning.resuming import Resumable
from agent_runtime.tuning.run import Run
from agent_runtime.tuning.statistics import Comparison, Interval, compare


@dataclass(frozen=True)
class Trial:
    rival: int
    """The version that the candidate had to beat."""
    first_seed: int
    pairs: int
    gain: float
    interval: Interval | None
    p_value: float
    won: bool

    def verdict(self) -> str:
        outcome = "beat" if self.won else "did not beat"
        figures = f"{self.gain:+.3g} an episode over {self.pairs} paired seeds, p = {self.p_value:.2g}"
        return f"{outcome} version {self.rival} in its trial ({figures})"


def fresh_starts(run: Resumable, pairs: int) -> list[Start]:
    if "trial_offset" not in run.checkpoint:
        with run.means.bank.write() as bank:
            offset = bank.runs.reserve("trial_seeds", pairs)
        run.save({"trial_offset": offset})
    return starts.for_trial(run.checkpoint["trial_offset"], pairs)


def hold_trial(run: Run, candidate: Player, rival: Player, pairs: int, significance: float) -> Trial:
    chosen = fresh_starts(run, pairs)
    before = run.scores("Trial: active skill", rival, chosen)
    after = run.scores("Trial: candidate", candidate, chosen)
    assert rival.version is not None
    return decide(compare(before, after), rival.version, chosen[0].seed, significance)


def decide(comparison: Comparison, rival: int, first_seed: int, significance: float) -> Trial:
    return Trial(
        rival=rival,
        first_seed=first_seed,
        pairs=comparison.pairs,
        gain=comparison.gain.mean,
        interval=comparison.gain.interval,
        p_value=comparison.p_value,
        won=comparison.p_value < significance,
    )
