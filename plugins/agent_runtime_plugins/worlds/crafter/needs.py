"""What interrupts a script, the most urgent first. Each goes by the screen and the inventory alone."""

from agent_runtime.contracts import Need, Senses


def _is_attacked(senses: Senses) -> bool:
    """Going without food, drink or sleep costs one point at a time, and a blow or an arrow two."""
    return senses.inventory_before["health"] - senses.inventory["health"] >= 2


NEEDS = (
    Need("attack", _is_attacked, "defeat_zombie", "defeat zombies", 10, {"defeat_zombie": 1}),
    Need(
        "thirst",
        lambda senses: senses.inventory["drink"] <= 3,
        "collect_drink",
        "drink water",
        150,
        {"drink": 8},
    ),
    Need("hunger", lambda senses: senses.inventory["food"] <= 3, "eat_cow", "hunt cows", 150, {"food": 6}),
    Need("sleep", lambda senses: senses.inventory["energy"] <= 2, "wake_up", "sleep", 200, {"wake_up": 1}),
)
