"""Weights & Biases. Nothing here loads torch or wandb before a run starts."""

from evenhand.job.tracking.tracker import Tracker

__all__ = ["Tracker"]
