"""Plans are replayed by checkers that share no code with the planner's own."""

import json
import random
from collections import Counter
from fractions import Fraction
from importlib.resources import files

import crafter
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_runtime.contracts import PlanRequest, Recipe, RecipeBook, Step, UnobtainableError, flaw_in
from agent_runtime_plugins.planners.recipes import RecipePlanner
from agent_runtime_plugins.worlds.crafter import recipes as crafter_recipes
from agent_runtime_plugins.worlds.minecraft import recipes as minecraft_recipes

MINECRAFT = minecraft_recipes.book()
CRAFTER = crafter_recipes.book()
DATA = files("agent_runtime_plugins.worlds.minecraft")
TABLE = json.loads((DATA / "table.json").read_text())
NATURE = yaml.safe_load((DATA / "nature.yaml").read_text())
GRIDS = {}
for made, count, layout in TABLE["crafting"]:
    rows = layout if isinstance(layout[0], list) else [layout[i : i + 2] for i in range(0, len(layout), 2)]
    cells = frozenset(Counter(cell for row in rows for cell in row if cell).items())
    GRIDS[made, count, cells] = len(rows) > 2 or len(rows[0]) > 2


def plan(goal, have=None, book=MINECRAFT, **memory):
    return RecipePlanner().plan(PlanRequest(goal, have or {}, book, **memory)).steps


def said(steps):
    return [str(step) for step in steps]


def replay_minecraft(steps, have):
    """One batch at a time, with crafting and tool rules read from the game's own table."""
    bag = Counter(have)

    def take(item, count):
        assert bag[item] >= count, f"{item} ran out"
        bag[item] -= count

    for step in steps:
        recipe = step.recipe
        heat = Fraction(0)
        for _ in range(step.batches):
            assert all(any(bag[tool] for tool in group) for group in recipe.needs)
            if step.kind == "gather" and recipe.source in TABLE["tools"] and step.item != "cobweb":
                assert any(bag[tool] for tool in TABLE["tools"][recipe.source])
            if (
                step.kind == "craft"
                and not step.item.startswith(("netherite_", "firework"))
                and "_shulker" not in step.item
            ):
                assert (
                    bag["crafting_table"]
                    or not GRIDS[step.item, recipe.count, frozenset(recipe.uses.items())]
                )
            if step.kind == "smelt":
                assert bag["furnace"]
                while heat < 1:
                    take(step.fuel, 1)
                    assert step.fuel in NATURE["fuels"] or step.fuel.rpartition("_")[0] in NATURE["woods"]
                    heat += Fraction(NATURE["fuels"].get(step.fuel, 1.5))
                heat -= 1
            for item, count in recipe.uses.items():
                take(item, count)
                if step.kind == "craft" and item in ("milk_bucket", "honey_bottle"):
                    bag["bucket" if item == "milk_bucket" else "glass_bottle"] += count
            bag[step.item] += recipe.count
    return bag


def obtainable():
    """By closure, without counting."""
    found = set()
    while more := {
        recipe.item
        for recipe in MINECRAFT.recipes
        if recipe.item not in found
        and found >= recipe.uses.keys()
        and all(found & set(g) for g in recipe.needs)
    }:
        found |= more
    return found


@pytest.mark.parametrize("stride", [8, pytest.param(1, marks=pytest.mark.slow)])
def test_every_obtainable_minecraft_item_is_planned_from_random_inventories(stride):
    chance = random.Random(0)
    reachable = obtainable()
    ingredients = sorted({item for recipe in MINECRAFT.recipes for item in recipe.uses})
    assert len(reachable) > 780
    for item in sorted(reachable)[::stride]:
        related = sorted({recipe.item for recipe in MINECRAFT.bearing_on([item])})
        for pool in ([], chance.choice([ingredients, related])):
            have = {
                item: chance.choice([1, 1, 2, 3, 8, 30]) for item in chance.sample(pool, min(12, len(pool)))
            }
            count = chance.choice([1, 2, 5, 17]) if pool else 1
            assert replay_minecraft(plan({item: count}, have), have)[item] >= count, (item, have)
    for item in MINECRAFT.ways.keys() - reachable:
        with pytest.raises(UnobtainableError, match=f"Cannot obtain {item}"):
            plan({item: 1})


def test_the_minecraft_checker_notices_any_step_left_out():
    steps = plan({"iron_pickaxe": 1})
    for index in range(len(steps) - 1):
        with pytest.raises(AssertionError):
            replay_minecraft(steps[:index] + steps[index + 1 :], {})
        assert flaw_in(steps[:index] + steps[index + 1 :], {"iron_pickaxe": 1}, {}, MINECRAFT)


def test_the_book_names_only_the_games_items():
    assert MINECRAFT.ways.keys() - set(TABLE["items"]) == {"nether_portal", "end_portal"}
    assert "PrismarineJS/minecraft-data" in TABLE["credit"]


@pytest.mark.parametrize(
    ("goal", "have", "expected"),
    [
        ({"stick": 5}, {}, ["gather 1 oak_log", "craft 4 oak_planks", "craft 8 stick"]),
        ({"stick": 4}, {"birch_planks": 2}, ["craft 4 stick"]),
        ({"oak_wood": 4}, {"oak_log": 5}, ["gather 3 oak_log", "craft 6 oak_wood"]),
        ({"iron_nugget": 10}, {"iron_block": 1}, ["craft 9 iron_ingot", "craft 18 iron_nugget"]),
        ({"glass": 9}, {"furnace": 1, "coal": 2, "sand": 9}, ["smelt 9 glass"]),
        ({"diamond": 1}, {"netherite_pickaxe": 1}, ["gather 1 diamond"]),
        (
            {"blue_ice": 1},
            {"ice": 72, "packed_ice": 1, "crafting_table": 1},
            ["craft 8 packed_ice", "craft 1 blue_ice"],
        ),
        ({"stick": 1}, {"stick": 1}, []),
    ],
)
def test_yields_leftovers_and_what_is_held(goal, have, expected):
    assert said(plan(goal, have)) == expected


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ({"magenta_dye": 1}, ["gather 1 lilac", "craft 2 magenta_dye"]),
        ({"orange_dye": 1}, ["gather 1 orange_tulip", "craft 1 orange_dye"]),
        ({"white_dye": 1}, ["gather 1 lily_of_the_valley", "craft 1 white_dye"]),
        ({"white_dye": 3}, ["gather 1 bone", "craft 3 bone_meal", "craft 3 white_dye"]),
        ({"cut_sandstone": 1}, ["gather 16 sand", "craft 4 sandstone", "craft 4 cut_sandstone"]),
        ({"peony": 1}, ["gather 1 peony"]),
    ],
)
def test_leftovers_and_tools_count_against_a_way(goal, expected):
    assert said(plan(goal)) == expected


@pytest.mark.parametrize(
    ("item", "step"),
    [
        ("magenta_bed", "gather 1 lilac"),
        ("light_blue_stained_glass", "gather 1 blue_orchid"),
        ("andesite_slab", "gather 3 andesite"),
        ("mossy_cobblestone", "gather 1 mossy_cobblestone"),
        ("magma_cream", "gather 1 magma_cream"),
        ("orange_terracotta", "gather 1 orange_terracotta"),
        ("nether_wart_block", "gather 1 nether_wart_block"),
        ("bell", "craft 1 wooden_pickaxe"),
    ],
)
def test_a_small_count_is_gathered_the_direct_way(item, step):
    assert step in said(plan({item: 1}))


def test_an_iron_pickaxe_takes_each_thing_once():
    assert said(plan({"iron_pickaxe": 1})) == [
        "gather 4 oak_log",
        "craft 16 oak_planks",
        "craft 1 crafting_table",
        "craft 8 stick",
        "craft 1 wooden_pickaxe",
        "gather 11 cobblestone",
        "craft 1 furnace",
        "craft 1 stone_pickaxe",
        "gather 3 iron_ore",
        "smelt 3 iron_ingot",
        "craft 1 iron_pickaxe",
    ]


def test_a_little_of_a_far_away_material_does_not_decide_the_plan():
    assert "gather 8 cobblestone" in said(plan({"furnace": 1}, {"blackstone": 7}))


def test_a_large_count_makes_no_longer_a_plan():
    have = {"rabbit_hide": 3, "paper": 1, "chicken": 2}
    assert len(plan({"writable_book": 10_000}, have)) == len(plan({"writable_book": 10}, have))


def test_remembered_efforts_change_the_way():
    assert said(plan({"stick": 1}, efforts={"gather oak_log from oak_log": 5000}))[0] == "gather 1 birch_log"


@pytest.mark.parametrize(
    ("goal", "have", "reason"),
    [
        ({"conduit": 1}, {}, "takes heart_of_the_sea, which has no recipe"),
        ({"blue_ice": 1}, {"ice": 80}, "takes packed_ice, which takes ice, .* more ice"),
    ],
)
def test_an_unobtainable_goal_gets_its_reason(goal, have, reason):
    with pytest.raises(UnobtainableError, match=reason):
        plan(goal, have)


def test_a_closed_cycle_is_no_source():
    book = RecipeBook([Recipe("craft", "bar", uses={"bit": 9}), Recipe("craft", "bit", 9, {"bar": 1})])
    assert said(plan({"bit": 10}, {"bit": 1, "bar": 1}, book)) == ["craft 9 bit"]
    with pytest.raises(UnobtainableError, match="only from itself"):
        plan({"bar": 2}, {"bit": 17}, book)


def replay_crafter(steps, have):
    """By the package's own constants. Gathering walks away from stations."""
    bag = Counter(have)
    near = set()
    rules = crafter.constants
    for step in steps:
        for _ in range(step.batches):
            if step.kind == "gather":
                assert all(bag[tool] for tool in rules.collect[step.recipe.source]["require"])
                near.clear()
            else:
                rule = (rules.make if step.kind == "craft" else rules.place)[step.item]
                assert near >= set(rule.get("nearby", ()))
                bag.subtract(rule["uses"])
                assert min(bag.values()) >= 0
                near.add(step.item)
            bag[step.item] = min(9, bag[step.item] + 1)
    return bag


HELD = sorted(crafter.constants.items.keys() - {"health", "food", "drink", "energy"})


@settings(max_examples=300)
@given(
    st.dictionaries(st.sampled_from([*HELD, "furnace", "plant"]), st.integers(1, 9), min_size=1, max_size=4),
    st.dictionaries(st.sampled_from(HELD), st.integers(0, 9)),
)
def test_crafter_plans_keep_to_caps_and_stations(goal, have):
    bag = replay_crafter(plan(goal, have, CRAFTER), have)
    assert all(bag[item] >= count for item, count in goal.items())


def test_a_station_serves_until_the_next_gathering():
    assert said(plan({"wood_pickaxe": 1, "wood_sword": 1}, {}, CRAFTER))[:2] == [
        "gather 4 wood",
        "place 1 table",
    ]
    [wood] = CRAFTER.ways["wood"]
    [pickaxe] = CRAFTER.ways["wood_pickaxe"]
    flaw = flaw_in([Step(wood), Step(pickaxe)], {"wood_pickaxe": 1}, {"table": 1}, CRAFTER)
    assert flaw.kind == "missing_station"
