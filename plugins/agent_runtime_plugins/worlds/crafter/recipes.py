"""The game's rules, as a planner reads them."""

from functools import cache

from agent_runtime.contracts import Recipe, RecipeBook
from agent_runtime_plugins.worlds.crafter.names import RULES

# Steps for one, as the bundled prompts take them. The bank's memory replaces these guesses.
EFFORTS = {
    "wood": 6,
    "stone": 15,
    "coal": 40,
    "iron": 80,
    "diamond": 400,
    "drink": 15,
    "sapling": 15,
    "food": 10,
}
MAKING_EFFORT = 15
PROMPTS = {"drink": "drink water", "placed_stone": "place stone", "plant": "plant a sapling"}
SYNONYMS = {"wooden": "wood", "log": "wood", "water": "drink", "crafting table": "table", "pick": "pickaxe"}


@cache
def book() -> RecipeBook:
    caps = {item: facts["max"] for item, facts in RULES["items"].items()}
    return RecipeBook([*_gathered(), *_placed(), *_made()], caps, caps, synonyms=SYNONYMS)


def _gathered() -> list[Recipe]:
    mined = [
        Recipe(
            "gather",
            item,
            count,
            needs=[[tool] for tool in rule["require"]],
            source=material,
            effort=EFFORTS[item],
            prompt=PROMPTS.get(item, f"collect {item}"),
            event=f"collect_{item}",
        )
        for material, rule in RULES["collect"].items()
        for item, count in rule["receive"].items()
    ]
    # Eating is in the game's code, not its data.
    hunted = Recipe(
        "gather", "food", source="cow", effort=EFFORTS["food"], prompt="hunt cows", event="eat_cow"
    )
    return [*mined, hunted]


def _placed() -> list[Recipe]:
    return [
        Recipe(
            "place",
            (item := f"placed_{thing}" if thing in RULES["items"] else thing),
            uses=rule["uses"],
            effort=MAKING_EFFORT,
            prompt=PROMPTS.get(item, f"place a {thing}"),
            event=f"place_{thing}",
        )
        for thing, rule in RULES["place"].items()
    ]


def _made() -> list[Recipe]:
    return [
        Recipe(
            "craft",
            tool,
            rule["gives"],
            rule["uses"],
            beside=rule["nearby"],
            effort=MAKING_EFFORT,
            prompt=f"make {tool.replace('_', ' ')}",
            event=f"make_{tool}",
        )
        for tool, rule in RULES["make"].items()
    ]
