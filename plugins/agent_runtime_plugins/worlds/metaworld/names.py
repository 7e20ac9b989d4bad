"""What is known of Meta-World without importing it."""

VERSION = "3.1.1"
_ENVIRONMENTS = """assembly basketball bin-picking box-close button-press button-press-topdown
button-press-topdown-wall button-press-wall coffee-button coffee-pull coffee-push dial-turn disassemble
door-close door-lock door-open door-unlock drawer-close drawer-open faucet-close faucet-open hammer
hand-insert handle-press handle-press-side handle-pull handle-pull-side lever-pull peg-insert-side
peg-unplug-side pick-out-of-hole pick-place pick-place-wall plate-slide plate-slide-back
plate-slide-back-side plate-slide-side push push-back push-wall reach reach-wall shelf-place soccer
stick-pull stick-push sweep sweep-into window-close window-open"""
ENVIRONMENTS = tuple(_ENVIRONMENTS.split())
LONGEST_EPISODE = 500
SCRIPTED_EPISODE = 200
"""The experts are done by then, and further steps of hovering would drown those that matter."""
OBSERVATION_SIZE, ACTION_SIZE = 39, 4
HAND, OPENING, THING, OTHER_THING, GOAL = slice(0, 3), 3, slice(4, 7), slice(11, 14), slice(36, 39)
NOW, BEFORE = slice(0, 18), slice(18, 36)
