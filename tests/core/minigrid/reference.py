"""Replays episodes on the `minigrid` package, and prints what each step shows."""

import hashlib
import json
import sys

import gymnasium
from minigrid import wrappers

VIEWS = {
    "full": wrappers.FullyObsWrapper,
    "rgb_partial": wrappers.RGBImgPartialObsWrapper,
    "rgb_full": wrappers.RGBImgObsWrapper,
}
PARTS = {"image": wrappers.ImgObsWrapper, "flat": wrappers.FlatObsWrapper}


def make(name, kwargs):
    view, parts = kwargs.pop("view", None), kwargs.pop("observation", None)
    tile = [kwargs.pop("view_tile_size")] if "view_tile_size" in kwargs else []
    kwargs = {key: tuple(it) if isinstance(it, list) else it for key, it in kwargs.items()}
    env = gymnasium.make(name, render_mode="rgb_array", disable_env_checker=True, **kwargs)
    env = VIEWS[view](env, *tile) if view else env
    return PARTS[parts](env) if parts else env


def summary(value):
    if isinstance(value, dict):
        return [int(value["direction"]), summary(value["image"]), value["mission"]]
    return f"{list(value.shape)} {hashlib.sha256(value.tobytes()).digest()[0:8].hex()}"


def replay(case):
    env, moments = make(case["id"], case["kwargs"]), []
    for action in case["actions"]:
        if action is None:
            results = env.reset(seed=None if moments else case["seed"])[0], 0, False, False
        else:
            results = env.step(action)
        frame = summary(env.render()) if case["draws"] else None
        moments.append([summary(results[0]), float(results[1]), *results[2:4], frame])
    return {"actions": int(env.action_space.n), "moments": moments}


with open(sys.argv[1]) as cases:
    print(json.dumps([replay(case) for case in json.load(cases)]))
