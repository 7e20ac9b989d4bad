"""Preference Goal Tuning."""

from agent_runtime.contracts import Optimizer, hookimpl


@hookimpl
def optimizers() -> list[type[Optimizer]]:
    from agent_runtime_plugins.optimizers.pgt.optimizer import Pgt

    return [Pgt]
