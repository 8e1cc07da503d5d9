"""A script, and no game."""

import gymnasium

env = gymnasium.make("games/Walk-v0")
