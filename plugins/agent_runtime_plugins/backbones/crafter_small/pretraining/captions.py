"""Many ways to say each label. The text encoder's vocabulary is every word used here."""

import random
import re

from agent_runtime_plugins.backbones.words import stem, words

_GET = "(collect|get|gather|find|obtain|fetch|grab|acquire|harvest|look for|search for|seek|bring|take|)"
_MINE = f"({_GET}|mine|dig|dig for|dig up|break|quarry|extract|smash)"
_MAKE = "(make|craft|build|create|forge|produce|assemble|get|obtain|)"
_PLACE = "(place|put|put down|set|set up|build|make|craft|construct|create|)"
_FIGHT = "(defeat|kill|fight|attack|slay|beat|hit|hunt|battle|destroy|combat|strike|chase|find|)"
_GO = "(go|walk|move|head|run|travel|)"
_TOOL = "(|||||with a pickaxe|using the pickaxe|in the mountain|in a cave|underground)"
_WEAPON = "(|||||with a sword|with the stone sword|with a wooden sword|using your iron sword)"
_ASIDE = "(||||||quickly|fast|nearby|again|here|carefully|right away|as fast as possible|around here)"
_TIERS = {"wood": "(wood|wooden)", "stone": "(stone|rock|cobblestone)", "iron": "(iron|metal|steel)"}
_TOOLS = {"pickaxe": "(pickaxe|pickaxe|pick)", "sword": "(sword|sword|blade|weapon)"}

GRAMMAR = {
    "collect_wood": f"(({_GET}|chop|cut|chop down|cut down|fell|punch|mine|break|hit) "
    "(wood|wood|trees|trees|logs|timber|lumber|firewood|oak) (||||in the forest|with an axe)|"
    "chop|lumberjack)",
    "collect_stone": f"({_MINE} (stone|stone|rocks|cobblestone|cobble|boulders) "
    f"({_TOOL}|{_TOOL}|with a wooden pickaxe)|(mine|dig|tunnel|dig a tunnel))",
    "collect_coal": f"{_MINE} (coal|coal|coal ore|fuel|charcoal) ({_TOOL}|{_TOOL}|with a wooden pickaxe)",
    "collect_iron": f"{_MINE} (iron|iron|iron ore|metal|ore) ({_TOOL}|{_TOOL}|with a stone pickaxe)",
    "collect_diamond": f"{_MINE} (diamonds|diamonds|gems|jewels) ({_TOOL}|{_TOOL}|with an iron pickaxe)",
    "collect_drink": f"((drink|sip|{_GET}) (water|water|a drink) (|||from a lake|river|pond)|drink|hydrate|"
    "(quench|) (thirst|thirsty))",
    "collect_sapling": f"(({_GET}|forage|pick) (saplings|saplings|seeds|seedlings) (||from grass)|"
    "(cut|pull|punch) grass)",
    "eat_cow": f"(({_FIGHT}|eat|eat|butcher|get) (cows|cows|cattle|beef|meat|animals|steak) {_WEAPON}|"
    "hunt|eat|hungry|(find|get|eat|hunt for) food)",
    "eat_plant": "((eat|harvest|pick) (|ripe) (plants|plants|fruit|berries|crops|vegetables)|fruit|berries)",
    "defeat_zombie": f"({_FIGHT} (zombies|zombies|zombies|monsters|the undead|enemies|mobs) {_WEAPON}|"
    "fight|defend yourself)",
    "defeat_skeleton": f"{_FIGHT} (skeletons|skeletons|archers) {_WEAPON}",
    "place_stone": "(place|put|put down|set down|lay|build with|stack) (stone|stone|rocks|blocks|a wall)",
    "place_table": f"{_PLACE} (table|table|crafting table|workbench|bench) (||||from wood)",
    "place_furnace": f"{_PLACE} (furnace|furnace|oven|smelter|stove|kiln) (||||from stone)",
    "place_plant": "((place|plant|sow|grow|put down) (plant|saplings|seeds|seedlings)|"
    "farm|garden|plant crops)",
    "wake_up": "(sleep|sleep|go to sleep|go to bed|take a nap|rest|wake up|sleep and wake up|tired|"
    "(restore|recover|regain) energy)",
    "shelter": "((build|dig|make|find|take|) (shelter|shelter|hideout|house|base|cover) (||for the night)|"
    "hide|survive|survive the night|stay alive|stay safe|wall yourself in)",
    "go_left": f"{_GO} (left|west)",
    "go_right": f"{_GO} (right|east)",
    "go_up": f"{_GO} (up|north)",
    "go_down": f"{_GO} (down|south)",
    "explore": "((explore|wander|roam|scout|travel) (||the world|the map|far|around)|"
    "walk around|look around)",
    "wait": "(wait|stand still|stay|stay put|do nothing|idle|stop|pause)",
    "flee": "(flee|run away|escape|avoid|dodge|evade|stay away from|retreat) "
    "(|zombies|monsters|danger|enemies)",
    **{
        f"make_{tier}_{tool}": f"{_MAKE} {tier_words} {tool_words} (||||at the table|at a workbench)"
        for tier, tier_words in _TIERS.items()
        for tool, tool_words in _TOOLS.items()
    },
}
# With no tier named, the simplest tool is meant.
for _tool, _tool_words in _TOOLS.items():
    _label = f"make_wood_{_tool}"
    GRAMMAR[_label] = f"({'|'.join([GRAMMAR[_label]] * 4)}|{_MAKE} {_tool_words})"

VOCABULARY = sorted({stem(word) for word in words(" ".join([*GRAMMAR.values(), _ASIDE]))})
_CHOICE = re.compile(r"\(([^()]*)\)")


def caption(label: str, chance: random.Random) -> list[str]:
    """The stems of one phrasing. A label's own name, such as `collect_wood`, is one of them."""
    text = label if chance.random() < 0.1 else f"{GRAMMAR[label]} {_ASIDE}"
    choices = 1
    while choices:
        text, choices = _CHOICE.subn(lambda group: chance.choice(group[1].split("|")), text)
    return [stem(word) for word in words(text)]
