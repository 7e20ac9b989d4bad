"""The measurements behind docs/results.md."""

from agent_runtime.contracts import Benchmark, hookimpl


@hookimpl
def benchmarks() -> list[type[Benchmark]]:
    from agent_runtime_benchmarks.appo_speed import AppoSpeed
    from agent_runtime_benchmarks.continual import Continual
    from agent_runtime_benchmarks.cost import Cost
    from agent_runtime_benchmarks.crafter_score import CrafterScore
    from agent_runtime_benchmarks.crashes import Crashes
    from agent_runtime_benchmarks.elicit import Elicit
    from agent_runtime_benchmarks.episodes import Episodes
    from agent_runtime_benchmarks.host import Host
    from agent_runtime_benchmarks.labels import Labels
    from agent_runtime_benchmarks.long_horizon import LongHorizon
    from agent_runtime_benchmarks.objectives import Objectives
    from agent_runtime_benchmarks.offline import Offline
    from agent_runtime_benchmarks.parts import Parts
    from agent_runtime_benchmarks.pgt import Pgt
    from agent_runtime_benchmarks.planning import Planning
    from agent_runtime_benchmarks.prompts import Prompts
    from agent_runtime_benchmarks.robot import Robot
    from agent_runtime_benchmarks.scale import Scale
    from agent_runtime_benchmarks.search import Search
    from agent_runtime_benchmarks.skillforge import SkillForge
    from agent_runtime_benchmarks.speed import Speed
    from agent_runtime_benchmarks.stock import Stock
    from agent_runtime_benchmarks.stored import Stored
    from agent_runtime_benchmarks.transfer import Transfer
    from agent_runtime_benchmarks.update_speed import UpdateSpeed
    from agent_runtime_benchmarks.zoo import Zoo

    return [
        AppoSpeed,
        Continual,
        Cost,
        CrafterScore,
        Crashes,
        Elicit,
        Episodes,
        Host,
        Labels,
        LongHorizon,
        Objectives,
        Offline,
        Parts,
        Pgt,
        Planning,
        Prompts,
        Robot,
        Scale,
        Search,
        SkillForge,
        Speed,
        Stock,
        Stored,
        Transfer,
        UpdateSpeed,
        Zoo,
    ]
