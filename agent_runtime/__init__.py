"""Tune the goal latent of a frozen agent from preferences, and keep every skill in a bank."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent_runtime.agent import Agent
    from agent_runtime.api.client import Client, HostError
    from agent_runtime.contracts import AgentRuntimeError
    from agent_runtime.planning.script_agent import ScriptAgent
    from agent_runtime.runtime import Runtime
    from latent_store import BankError

__all__ = ["Agent", "AgentRuntimeError", "BankError", "Client", "HostError", "Runtime", "ScriptAgent"]

_HOMES = {
    "Agent": "agent_runtime.agent",
    "AgentRuntimeError": "agent_runtime.contracts",
    "BankError": "latent_store",
    "Client": "agent_runtime.api.client",
    "HostError": "agent_runtime.api.client",
    "Runtime": "agent_runtime.runtime",
    "ScriptAgent": "agent_runtime.planning.script_agent",
}


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that a plugin or `--help` does not pay for the whole host.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
