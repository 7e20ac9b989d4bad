"""Writes each round's metrics for TensorBoard."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field

from agent_runtime import contracts
from agent_runtime.contracts import AgentRuntimeError, Logger, RoundMetrics, hookimpl


class TensorBoard(Logger):
    """Writes each round's metrics as TensorBoard scalars, against the episodes played."""

    name = "tensorboard"

    class Settings(contracts.Settings):
        folder: Path = Field(default=Path("tensorboard"), description="What `tensorboard --logdir` reads.")

    def __init__(self, settings: Any = None) -> None:
        if find_spec("tensorboardX") is None:
            raise AgentRuntimeError(
                "Logging to TensorBoard needs tensorboardX. Run `pip install 'agent-runtime[tensorboard]'`."
            )
        super().__init__(settings)

    def log(self, finished: RoundMetrics) -> None:
        from tensorboardX import SummaryWriter

        name = re.sub(r"[^\w-]+", "-", f"{finished.optimizer}-seed{finished.seed}-run{finished.run}")
        folder = (self.settings.folder / finished.task / name).resolve()
        # A file for each round, so that none is left open by a run that is killed.
        with SummaryWriter(str(folder), filename_suffix=f".{finished.round:04}") as writer:
            for metric, value in finished.metrics.items():
                writer.add_scalar(metric, value, finished.episodes or finished.round)


@hookimpl
def loggers() -> list[type[Logger]]:
    return [TensorBoard]
