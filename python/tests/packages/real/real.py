"""Gives a few real environments ids, in one build."""

import gymnasium  # noqa: F401
