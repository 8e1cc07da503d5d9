from games.duel_v0 import parallel_env  # noqa: F401
