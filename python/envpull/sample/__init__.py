"""Turns environments and policies into training batches."""

from envpull.sample._background import AsyncSampler
from envpull.sample._episode import Episode
from envpull.sample._filter import MeanStdFilter
from envpull.sample._sampler import Sampler

__all__ = ["AsyncSampler", "Episode", "MeanStdFilter", "Sampler"]
