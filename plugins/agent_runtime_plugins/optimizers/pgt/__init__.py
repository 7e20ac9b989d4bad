"""Preference Goal Tuning, and its loss on other parts than the latent."""

from agent_runtime.contracts import Optimizer, hookimpl


@hookimpl
def optimizers() -> list[type[Optimizer]]:
    from agent_runtime_plugins.optimizers.pgt.on_weights import BitFit, Full, Lora, Vera
    from agent_runtime_plugins.optimizers.pgt.optimizer import Pgt

    return [Pgt, Lora, BitFit, Vera, Full]
