"""A game in a process of its own, with a deadline on every answer."""

import json
import os
import subprocess
from collections.abc import Mapping
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, Protocol

from agent_runtime.contracts import AgentRuntimeError
from agent_runtime_plugins.worlds.minecraft import game_process

CLOSING_SECONDS = 6
Answer = tuple[dict[str, Any], bytes]


class Game(Protocol):
    def ask(self, call: str, seconds: float, **arguments: Any) -> Answer: ...

    def close(self) -> None: ...


class Link:
    """The game ends when this is closed, or when our process dies in any way, since its stdin then closes."""

    def __init__(self, python: Path, library: str, variables: Mapping[str, str], **game: Any) -> None:
        self._game = game
        self._connection, its_end = Pipe()
        # Our import path may hold another Python's packages.
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        with its_end:
            self._process = subprocess.Popen(
                [python, game_process.__file__, library, str(its_end.fileno())],
                stdin=subprocess.PIPE,
                stdout=2,
                env={**inherited, **variables},
                pass_fds=[its_end.fileno()],
                start_new_session=True,
            )

    def ask(self, call: str, seconds: float, **arguments: Any) -> Answer:
        try:
            self._connection.send_bytes(
                json.dumps({"game": self._game, "call": call, "arguments": arguments}).encode()
            )
            if not self._connection.poll(seconds):
                raise AgentRuntimeError(f"the game gave no answer to `{call}` in {seconds:g} s")
            state = json.loads(self._connection.recv_bytes())
            if "error" in state:
                raise AgentRuntimeError(f"{state['error']}. `agent-runtime doctor` checks the installation.")
            return state, self._connection.recv_bytes()
        except (EOFError, OSError):
            raise AgentRuntimeError("the game's process died") from None

    def close(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._connection.close()
        try:
            self._process.wait(CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            game_process.end_descendants(self._process.pid)
            self._process.kill()
            self._process.wait()
