"""The measurements behind docs/results.md."""

from agent_runtime.contracts import Benchmark, hookimpl


@hookimpl
def benchmarks() -> list[type[Benchmark]]:
    from agent_runtime_benchmarks.cost import Cost
    from agent_runtime_benchmarks.gains import Gains
    from agent_runtime_benchmarks.prompts import Prompts
    from agent_runtime_benchmarks.stock import Stock

    return [Gains, Prompts, Stock, Cost]
