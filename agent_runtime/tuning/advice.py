"""Why a run gained nothing, and what to try."""

from collections.abc import Sequence

from agent_runtime.tuning.results import TuneResult
from agent_runtime.tuning.rounds import RoundReport

HIGH_SUCCESS = 0.9
LOW_SUCCESS = 0.05
PROMISING_P_VALUE = 0.3


def why_unchanged(rounds: Sequence[RoundReport]) -> str:
    """For rounds that left the skill as it was."""
    if not rounds:
        return "The budget does not cover a round and a trial."
    if all(report.over_budget for report in rounds):
        return "The optimizer asked for more episodes than the budget allows. Raise --budget."
    if any(report.pairs or not report.episodes for report in rounds):
        return "The optimizer left the latent as it was."
    return (
        f"The rewards all tie in {sum(report.episodes for report in rounds)} episodes, so there is nothing "
        "to prefer. Try a larger --budget, another horizon or set-up, a prompt that sometimes succeeds, "
        "or demonstrations."
    )


def advice_after(result: TuneResult, whole_trial_pairs: int, is_greedy: bool) -> str:
    """Empty unless the candidate lost a trial on its score. The first cause that fits is given."""
    trial = result.trial
    if trial is None or trial.won or any(check.is_broken for check in trial.guards):
        return ""
    if result.reward_model is not None:
        return "The labels may ask for something other than the task's reward. Try --judge person."
    success = result.before if result.metric == "success" else None
    if success is not None and success >= HIGH_SUCCESS:
        return "The skill nearly always succeeds already. Make the task harder, as with a shorter horizon."
    if success is not None and success <= LOW_SUCCESS:
        return (
            "Success is so rare that few episodes teach anything. Reward the steps toward it too, start from "
            "an easier set-up, or give demonstrations."
        )
    if trial.gain > 0 and trial.p_value < PROMISING_P_VALUE:
        more = (
            "Raise --budget"
            if trial.pairs < whole_trial_pairs
            else "Raise trial.pairs, or train for more --rounds"
        )
        return f"The candidate was ahead, by too little for {trial.pairs:,} pairs to confirm. {more}."
    if is_greedy and _has_risen(result.rounds) and "kl" in result.rounds[-1].metrics:
        return (
            "Training improved sampled play, but the policy is judged greedily. Try --set direction=search, "
            "or deploy it with `deterministic: false`."
        )
    if trial.interval is not None and trial.interval[1] < 0:
        return "Training made the skill worse, so its steps were probably too long. Lower `kl` or `spread`."
    return (
        "Scores did not rise beyond their noise. Either the skill is near the best that this latent can "
        "give, or luck outweighs its actions. Try more --rounds, another --prompt, a reward that comes "
        "sooner after the actions that earn it, or --train lora."
    )


def _has_risen(rounds: Sequence[RoundReport]) -> bool:
    first = rounds[0].interval
    last = rounds[-1].moving_average
    return first is not None and last is not None and last.mean > first[1]
