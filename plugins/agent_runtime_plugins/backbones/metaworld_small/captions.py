"""How each environment is asked for in words, besides by its name."""

import random

from agent_runtime_plugins.backbones.words import stem, words

_SAID = {
    "assembly": "put the ring onto the peg",
    "basketball": "dunk the ball in the basket",
    "bin-picking": "move the block to the other bin",
    "box-close": "close the box with its lid",
    "button-press": "press the button",
    "button-press-topdown": "press the button from above",
    "button-press-topdown-wall": "press the button from above, behind the wall",
    "button-press-wall": "press the button behind the wall",
    "coffee-button": "press the button of the coffee machine",
    "coffee-pull": "pull the mug away from the coffee machine",
    "coffee-push": "push the mug under the coffee machine",
    "dial-turn": "turn the dial",
    "disassemble": "lift the ring off the peg",
    "door-close": "close the door",
    "door-lock": "lock the door",
    "door-open": "open the door",
    "door-unlock": "unlock the door",
    "drawer-close": "close the drawer",
    "drawer-open": "open the drawer",
    "faucet-close": "close the faucet",
    "faucet-open": "open the faucet",
    "hammer": "hammer the nail",
    "hand-insert": "insert the hand into the hole",
    "handle-press": "press the handle down",
    "handle-press-side": "press the handle down sideways",
    "handle-pull": "pull the handle up",
    "handle-pull-side": "pull the handle up sideways",
    "lever-pull": "pull the lever up",
    "peg-insert-side": "insert the peg sideways",
    "peg-unplug-side": "unplug the peg sideways",
    "pick-out-of-hole": "lift the block out of the hole",
    "pick-place": "carry the block to the goal",
    "pick-place-wall": "carry the block to the goal, behind the wall",
    "plate-slide": "slide the plate into the cabinet",
    "plate-slide-back": "slide the plate back",
    "plate-slide-back-side": "slide the plate back sideways",
    "plate-slide-side": "slide the plate into the cabinet sideways",
    "push": "push the block to the goal",
    "push-back": "push the block back",
    "push-wall": "push the block to the goal, behind the wall",
    "reach": "reach the goal",
    "reach-wall": "reach the goal behind the wall",
    "shelf-place": "put the block on the shelf",
    "soccer": "kick the ball into the net",
    "stick-pull": "pull the flask with the stick",
    "stick-push": "push the flask with the stick",
    "sweep": "sweep the block off the table",
    "sweep-into": "sweep the block into the hole",
    "window-close": "close the window",
    "window-open": "open the window",
}
_SYNONYMS = {
    **{"close": "shut", "turn": "rotate twist", "block": "cube puck object", "goal": "target", "mug": "cup"},
    **{"faucet": "tap", "lift": "raise", "above": "top", "lid": "cover", "dial": "knob", "press": "push"},
}


def caption(environment: str, chance: random.Random) -> list[str]:
    """Word stems. `sweep-into` is never asked for by name, since that would read as `sweep`."""
    is_by_name = chance.random() < 0.2 and environment != "sweep-into"
    said = words(environment if is_by_name else _SAID[environment])
    return [stem(chance.choice([word, word, *_SYNONYMS.get(word, "").split()])) for word in said]


VOCABULARY = sorted({stem(word) for word in words(" ".join([*_SAID, *_SAID.values(), *_SYNONYMS.values()]))})
