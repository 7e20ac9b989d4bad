"""Rollouts, rounds, evaluation and promotion."""
