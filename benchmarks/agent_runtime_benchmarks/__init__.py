"""The measurements behind docs/results.md."""

from agent_runtime.contracts import Benchmark, hookimpl


@hookimpl
def benchmarks() -> list[type[Benchmark]]:
    from agent_runtime_benchmarks.appo_speed import AppoSpeed
    from agent_runtime_benchmarks.cost import Cost
    from agent_runtime_benchmarks.crashes import Crashes
    from agent_runtime_benchmarks.elicit import Elicit
    from agent_runtime_benchmarks.gains import Gains
    from agent_runtime_benchmarks.growth import Growth
    from agent_runtime_benchmarks.host import HostSpeed
    from agent_runtime_benchmarks.labels import Labels
    from agent_runtime_benchmarks.latents_elsewhere import Robot, StoredOnly
    from agent_runtime_benchmarks.long_horizon import CrafterScore, LongHorizon
    from agent_runtime_benchmarks.methods import Continual, Objectives, Parts
    from agent_runtime_benchmarks.offline import Offline
    from agent_runtime_benchmarks.planning import PlanningSpeed
    from agent_runtime_benchmarks.prompts import Prompts
    from agent_runtime_benchmarks.skillforge import SkillForge
    from agent_runtime_benchmarks.speed import Speed
    from agent_runtime_benchmarks.stock import Stock
    from agent_runtime_benchmarks.thrift import Thrift
    from agent_runtime_benchmarks.update_speed import UpdateSpeed

    return [
        Gains,
        Prompts,
        Stock,
        Cost,
        Labels,
        Elicit,
        HostSpeed,
        Crashes,
        LongHorizon,
        CrafterScore,
        PlanningSpeed,
        Objectives,
        Parts,
        Continual,
        SkillForge,
        UpdateSpeed,
        Offline,
        AppoSpeed,
        StoredOnly,
        Robot,
        Speed,
        Thrift,
        Growth,
    ]
