"""An environment for each kind of thing that a boundary could lose."""

import gymnasium

for module, names in {
    "results": "Plain Returns Echo Infos Remark Resizing Legal Drawing Touchy Patient Keyed",
    "reports": "Reports",
    "chance": "World Seeded GlobalSeed Counter Tally Spring Gusty Hidden Cached",
    "insides": "Arm Goal",
    "planning": "Wander Dice Diary Saver Hosted Meeting",
}.items():
    for name in names.split():
        gymnasium.register(f"kinds/{name}-v0", f"kinds.{module}:{name}", max_episode_steps=40)

gymnasium.register(
    "kinds/Tuned-v0", "kinds.insides:Arm", kwargs={"size": (2, 3), "names": {1: "one"}, "gain": 2}
)
