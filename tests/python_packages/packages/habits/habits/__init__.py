"""Environments that a plain `make`, `reset` and random `step` cannot play."""

import gymnasium

for name in ["Told", "Seats", "Pieces", "Picky", "Locked", "Column", "Herd", "Guided"]:
    gymnasium.register(f"test/{name}-v0", f"habits.games:{name}")
for name in ["Die", "Loaded", "Table", "Lamp", "Maze", "Lax", "Dial", "Quitter", "Late", "Board"]:
    gymnasium.register(f"test/{name}-v0", f"habits.needy:{name}")
gymnasium.register("test/Atlas-v0", "habits.needy:Atlas")
gymnasium.register("test/Duel-v0", "habits.needy:Duel")
gymnasium.register("test/Seeded-v0", "habits.needy:Seeded")
gymnasium.register("test/Die6-v0", "habits.needy:Die", kwargs={"sides": 6})
gymnasium.register("test/BoardWide-v0", "habits.needy:Board", kwargs={"width": 9})
