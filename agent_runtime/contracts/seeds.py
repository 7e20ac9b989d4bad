"""World seeds, split by purpose so that no figure is reported on a world that shaped it."""

_QUARTER = 2**29

REPORT_SEEDS = range(0, _QUARTER)
TRAINING_SEEDS = range(_QUARTER, 2 * _QUARTER)
TRIAL_SEEDS = range(2 * _QUARTER, 3 * _QUARTER)
PRETRAINING_SEEDS = range(3 * _QUARTER, 4 * _QUARTER)
