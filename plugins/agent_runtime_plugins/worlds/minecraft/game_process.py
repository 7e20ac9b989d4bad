"""Drives one game for `link.Link`: `python game_process.py LIBRARY SOCKET`.

It runs under the library's own interpreter, which may be as old as Python 3.8, so it imports nothing of ours.
A request is JSON. The answer is JSON and then, unless that holds an error, the frame's bytes.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

COUNTERS = ("mine_block", "pickup", "craft_item", "use_item", "break_item", "kill_entity", "custom")
IDLE_TICKS = 20
NORTH = 180


class MineStudio:
    def __init__(self, inventory: dict[int, Any]) -> None:
        from minestudio.simulator import MinecraftSim

        # Its own `step` adds only a resize, and makes the frame of a lost game pass for a real one.
        self.env = MinecraftSim(action_type="env", inventory=inventory).env

    def place(self, spawn: list[float] | None) -> None:
        """A command does that."""

    def own_state(self, observation: dict[str, Any], info: dict[str, Any]) -> dict[str, Any]:
        slots: list[Any] = [["air", 0]] * 36
        held: dict[str, int] = {}
        for slot, stack in observation["inventory"].items():
            if stack["quantity"] and stack["type"] not in ("air", "none"):
                held[stack["type"]] = held.get(stack["type"], 0) + int(stack["quantity"])
                if int(slot) < len(slots):
                    slots[int(slot)] = [stack["type"], int(stack["quantity"])]
        place = observation["player_pos"]
        body = {"slots": slots, "is_gui_open": bool(observation["is_gui_open"]), "pitch": place["pitch"]}
        return {"inventory": held, "body": {**body, "y": place["y"]}}


class MineRL:
    def __init__(self, inventory: dict[int, Any]) -> None:
        from minerl.herobraine.env_specs.human_survival_specs import HumanSurvival
        from minerl.herobraine.hero import handlers

        self._spawn: list[float] | None = None
        game = self

        class Staged(HumanSurvival):
            def create_agent_start(self) -> list[Any]:
                start = [*super().create_agent_start(), handlers.InventoryAgentStart(inventory)]
                return [*start, handlers.AgentStartPlacement(*game._spawn, NORTH)] if game._spawn else start

        self.env = Staged().make()

    def place(self, spawn: list[float] | None) -> None:
        self._spawn = spawn

    def own_state(self, observation: dict[str, Any], info: dict[str, Any]) -> dict[str, Any]:
        held = {
            item: int(count) for item, count in observation["inventory"].items() if count and item != "air"
        }
        return {"inventory": held, "body": {"y": float(observation["location_stats"]["ypos"])}}


class Driver:
    def __init__(self, library: str, inventory: dict[str, Any], frame_size: int) -> None:
        slots = {int(slot): stack for slot, stack in inventory.items()}
        self._game: Any = (MineStudio if library == "minestudio" else MineRL)(slots)
        self._frame_size = frame_size

    def reset(
        self, seed: int, spawn: list[float] | None, commands: list[str]
    ) -> tuple[dict[str, Any], bytes]:
        self._game.place(spawn)
        self._game.env.seed(seed)  # A seed lasts one reset.
        self._game.env.reset()
        for command in [*[""] * IDLE_TICKS, *commands]:
            answer = self.step({"chat": command} if command else {})
            if answer[0]["done"]:
                raise RuntimeError("the episode ended during its set-up")
        return answer

    def step(self, keys: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
        import cv2

        action = self._game.env.action_space.no_op()
        action.update({key: keys[key] for key in keys if key in action})
        observation, _, done, info = self._game.env.step(action)
        if "error" in info:
            raise ConnectionError(info["error"])
        counters = {
            f"{counter}.{name}": float(count)
            for counter in COUNTERS
            for name, count in observation.get(counter, {}).items()
            if count
        }
        frame = cv2.resize(observation["pov"], (self._frame_size,) * 2, interpolation=cv2.INTER_LINEAR)
        return {
            "done": bool(done),
            "counters": counters,
            **self._game.own_state(observation, info),
        }, frame.tobytes()


def end_descendants(pid: int) -> None:
    """Java runs in a session of its own, so no signal to a group would reach it."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(pid).children(recursive=True)
        for signal in ("terminate", "kill"):  # Asked first, so that Xvfb frees its display.
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    getattr(process, signal)()
            family = psutil.wait_procs(family, timeout=2)[1]


def _leave_with_host() -> None:
    os.read(sys.stdin.fileno(), 1)
    try:
        end_descendants(os.getpid())
    finally:
        os._exit(0)


def _serve(library: str, host: Connection) -> None:
    driver = None
    while True:
        request = json.loads(host.recv_bytes())
        try:
            driver = driver or Driver(library, **request["game"])
            state, frame = getattr(driver, request["call"])(**request["arguments"])
        except (Exception, SystemExit) as error:
            cause = str(error)
            if isinstance(error, TypeError) and driver is not None:
                cause = f"the game closed its connection ({error})"  # As MineStudio shows it.
            host.send_bytes(json.dumps({"error": f"{type(error).__name__}: {cause[-2000:]}"}).encode())
        else:
            host.send_bytes(json.dumps(state).encode())
            host.send_bytes(frame)


if __name__ == "__main__":
    del sys.path[0]  # This folder, whose modules could hide the library's.
    watcher = threading.Thread(target=_leave_with_host)
    watcher.start()
    with suppress(EOFError, OSError):
        _serve(sys.argv[1], Connection(int(sys.argv[2])))
    watcher.join()
