import gymnasium
import pettingzoo

from games import vectors

pettingzoo.register("aec", "games/short_heap-v2", "games.cards.heap_v1:env", kwargs={"stones": 4})
gymnasium.register("games/Herd-v0", vector_entry_point=lambda **kwargs: vectors.herd(**kwargs))
gymnasium.register(
    "games/Walk-v0",
    "games.vectors:Walk",
    vector_entry_point="games.vectors:Walks",
    max_episode_steps=7,
    kwargs={"goal": 3},
)
gymnasium.register("games/Walk-v1", "games.vectors:Walk", kwargs={"goal": 4})
