"""`run`: plays a script, keeping each episode as it finishes."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict

from agent_runtime.planning import memory, results
from agent_runtime.planning.records import Outcome
from agent_runtime.planning.script_compiler import CompiledScript
from agent_runtime.requests.commands import RunRequest
from agent_runtime.rollouts import starts
from agent_runtime.rollouts.messages import EpisodeStart, RolloutSpec
from agent_runtime.runs.run import Run, RunContext
from latent_store import Transaction

PLAYING = "Playing"


def run_script(request: RunRequest, compiled: CompiledScript, context: RunContext) -> results.RunResult:
    films = request.film or request.save_video is not None
    script = compiled.work.script
    key = request.resume_key(script=compiled.conditions(), backbone=None, planner=None, film=films)
    with context.run(key, script.name) as run:
        chosen = starts.for_report(request.seed, request.episodes)
        spec = compiled.spec(films_first=films, keeps_actions=compiled.world.replays)
        outcomes = played(run, PLAYING, spec, chosen)
        result = results.summed_up(run.id, compiled, request.untuned, outcomes, run.lost)

        def conclude(transaction: Transaction) -> results.RunResult:
            transaction.script_runs.add(
                run.id, script.definition(), asdict(result), run.checkpoint.get("video")
            )
            if request.memory:
                memory.remember(transaction, compiled.world_name, compiled.backbone.fingerprint, outcomes)
            return result

        return run.finish(conclude)


def played(
    run: Run, name: str, spec: RolloutSpec, chosen: Sequence[EpisodeStart], planned: int = 0, stage: str = ""
) -> list[Outcome]:
    """Plays what the batch of this name still lacks. Progress is told under `stage`, or else that name."""
    bank = run.bank
    with bank.read() as transaction:
        outcomes = {
            outcome["position"]: Outcome.from_json(outcome)
            for outcome in transaction.script_runs.outcomes(run.id, name)
        }
    with closing(run.play(stage or name, name, spec, chosen, outcomes, planned)) as arrivals:
        for arrived in filter(None, arrivals):
            for film in filter(None, (result.video for result in arrived)):
                run.save({"video": bank.files.add("videos", [film], ".mp4")[0]})
            fresh = {result.start.position: result.outcome for result in arrived}
            with bank.write() as transaction:
                transaction.script_runs.add_outcomes(
                    run.id, name, {position: asdict(outcome) for position, outcome in fresh.items()}
                )
            outcomes |= fresh
    return [outcomes[position] for position in sorted(outcomes)]
