"""A rollout process: `python -m agent_runtime.tuning.worker SOCKET`. It ends when its host does."""

import pickle
import sys
import time
from multiprocessing.connection import Connection
from typing import Any

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.errors import describe
from agent_runtime.tuning.jobs import HEARTBEAT_SECONDS, Answer, Call, Order, Stage
from agent_runtime.tuning.processes import tied_to_parent


class _Worker:
    """Answers an order with results, None as a sign of life, or an error that ends the job."""

    def __init__(self, host: Connection) -> None:
        self._host = host
        self._last_heartbeat = 0.0
        self._backbone: Any = None
        self._pool: Any = None
        self._pool_key: object = None

    def serve(self) -> None:
        try:
            while True:
                message = self._host.recv_bytes()
                try:
                    self._carry_out(pickle.loads(message))
                except Exception as error:
                    self._host.send(AgentRuntimeError(describe(error)))
        except (EOFError, OSError):
            if self._pool is not None:
                self._pool.close()

    def _carry_out(self, order: Order | Call) -> None:
        from agent_runtime.tuning.play import EnvironmentPool

        if isinstance(order, Call):
            self._host.send(Answer(order.starts[0], order.function()))
            return
        if self._backbone is None or self._backbone[0] != order.backbone:
            self._backbone = order.backbone, order.backbone.build()
        backbone = self._backbone[1]
        backbone.module.requires_grad_(False).eval()
        if backbone.fingerprint != order.fingerprint:
            raise AgentRuntimeError(
                f"Backbone {backbone.name!r} gave different weights when it was loaded again. "
                "Load them from a file that does not change, or seed them."
            )
        world = order.world.build()
        if self._pool_key != (order.world, order.work.setup):
            if self._pool is not None:
                self._pool.close()
            setup = world.Setup.model_validate(order.work.setup)
            self._pool, self._pool_key = (
                EnvironmentPool(lambda: world.make(setup)),
                (order.world, order.work.setup),
            )
        self._host.send(None)
        for result in order.work.play(Stage(world, backbone, self._pool, self._heartbeat), order.starts):
            self._host.send(result)

    def _heartbeat(self) -> None:
        if time.monotonic() - self._last_heartbeat > HEARTBEAT_SECONDS:
            self._last_heartbeat = time.monotonic()
            self._host.send(None)


if __name__ == "__main__":
    with tied_to_parent():
        _Worker(Connection(int(sys.argv[1]))).serve()
