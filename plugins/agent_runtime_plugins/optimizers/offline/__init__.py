"""APPO and its baselines, which learn from kept episodes and play none."""

from agent_runtime.contracts import Optimizer, hookimpl


@hookimpl
def optimizers() -> list[type[Optimizer]]:
    from agent_runtime_plugins.optimizers.offline import methods

    return [
        methods.Appo,
        methods.Mr,
        methods.Pt,
        methods.Dppo,
        methods.Ipl,
        methods.Oracle,
        methods.ZeroReward,
    ]
