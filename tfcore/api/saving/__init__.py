"""Checkpoints, saved graphs and SavedModels."""
