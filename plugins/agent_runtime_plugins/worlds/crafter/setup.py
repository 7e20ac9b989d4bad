"""A task's `setup`: how a life starts."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from agent_runtime.contracts import AnyCase, Settings, suggestion
from agent_runtime_plugins.worlds.crafter.names import DAY_STEPS, ITEMS, MATERIALS

TIMES = {"morning": 0, "noon": 60, "dusk": 130, "night": 170, "dawn": 260}
CREATURES = ("cow", "zombie", "skeleton", "plant", "ripe_plant")
PLACEABLE = (*CREATURES, *MATERIALS[1:])


class Setup(Settings):
    """With no keys given, a life starts exactly as in the stock game."""

    inventory: Annotated[dict[str, Annotated[int, Field(ge=0, le=9)]], AnyCase] = Field(default_factory=dict)
    start: Annotated[Literal["centre", "forest", "shore", "mountain", "cave", "anywhere"], AnyCase] = "centre"
    time: int = Field(default=0, ge=0, lt=DAY_STEPS)
    nearby: Annotated[dict[str, Annotated[int, Field(ge=0, le=30)]], AnyCase] = Field(default_factory=dict)
    radius: int = Field(default=5, ge=2, le=30)

    @field_validator("time", mode="before")
    @classmethod
    def _named_time(cls, time: object) -> object:
        if not isinstance(time, str) or time.isdigit():
            return time
        if time.lower() not in TIMES:
            raise ValueError(f"{time!r} is not a step or a time of day. {suggestion(time, TIMES)}")
        return TIMES[time.lower()]

    @field_validator("inventory")
    @classmethod
    def _known_items(cls, inventory: dict[str, int]) -> dict[str, int]:
        _check_names("item", inventory, ITEMS)
        if inventory.get("health") == 0:
            raise ValueError("health must be at least 1")
        return inventory

    @field_validator("nearby")
    @classmethod
    def _known_things(cls, nearby: dict[str, int]) -> dict[str, int]:
        _check_names("creature or material", nearby, list(PLACEABLE))
        return nearby


def _check_names(kind: str, given: dict[str, int], known: list[str]) -> None:
    for name in given:
        if name not in known:
            raise ValueError(f"unknown {kind} {name!r}. {suggestion(name, known)}")
