"""`compare`: several optimizers on the same episodes, budget and evaluation seeds."""
