"""Scripts that a researcher might write, which must not be able to tell how they are run.

    python differential.py OWNER

plays each script of that owner's on the package itself, with no envpull, and prints what it saw.
"""

import copy
import dataclasses
import enum
import hashlib
import heapq
import json
import os
import pathlib
import pickle
import random
import sys
import warnings

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers


class Scripts(dict):
    """A function and its arguments, by owner and then by name."""

    def add(self, owner, *cases):
        def add(function):
            for case in cases or [()]:
                arguments = case if isinstance(case, tuple) else (case,)
                name = "-".join([function.__name__, *map(str, arguments)])
                self.setdefault(owner, {})[name] = function, arguments
            return function

        return add

    def print_seen(self, way):
        warnings.simplefilter("ignore")
        with os.fdopen(os.dup(1), "w") as answers:
            os.dup2(2, 1)
            run = way(sys.argv[1])
            json.dump({name: seen(run, *it) for name, it in self[sys.argv[1]].items()}, answers)


SCRIPTS = Scripts()
script = SCRIPTS.add


def spelt(value):
    """Equal for two values only if their types, their order and every bit of their numbers are."""
    kind = type(value).__name__
    if isinstance(value, np.ma.MaskedArray):
        return [kind, spelt(value.data), spelt(value.mask)]
    if isinstance(value, (np.ndarray, np.generic)):
        items = spelt(value.tolist()) if value.dtype.hasobject else value.tobytes().hex()
        return [kind, str(value.dtype), value.shape, items if len(items) < 200 else digest(items)]
    if isinstance(value, dict):
        return [kind, [[spelt(key), spelt(item)] for key, item in value.items()]]
    if isinstance(value, (list, tuple)):
        return [kind, getattr(value, "_fields", None), [spelt(item) for item in value]]
    if isinstance(value, enum.Enum):
        return [kind, value.name, spelt(value.value)]
    if isinstance(value, spaces.Box):
        return ["Box", *map(spelt, (value.low, value.high, value.bounded_below))]
    if dataclasses.is_dataclass(value) or kind == "Snapshot":
        return spelt({key: item for key, item in vars(value).items() if key[0] != "_"})
    return ["str" if isinstance(value, str) else kind, ascii(value)]


def digest(items):
    return hashlib.sha256(str(items).encode()).hexdigest()


def raised(call, *classes):
    try:
        return call()
    except classes as error:
        return next(kind.__name__ for kind in classes if isinstance(error, kind))


def play(env, steps, seed=0):
    yield env.reset(seed=seed)
    env.action_space.seed(seed)
    for _ in range(steps):
        yield (result := env.step(env.action_space.sample()))
        if np.ndim(result[2]) == 0 and (result[2] or result[3]):
            yield env.reset()


OBSERVATIONS = "doubles list overflow transposed none numpy-integer late-key other-order ordered"
OBSERVATIONS += " missing-key tuple-as-list unbounded scalar graph"


@script("kinds", *OBSERVATIONS.split())
def observations(run, kind):
    env = run.make("Returns-v0", observation=kind)
    yield env.observation_space
    yield from play(env, 5)


@script("kinds", "int", "float32", "vector", "dict", "none")
def rewards(run, kind):
    yield from play(run.make("Returns-v0", reward=kind), 4)


@script(
    "kinds",
    *[(kind, "NextStep") for kind in ("doubles", "list", "late-key", "ordered", "numpy-integer")],
    *[(kind, "SameStep") for kind in ("doubles", "late-key", "tuple-as-list")],
)
def vectors(run, kind, mode):
    yield from play(run.make_vec("Returns-v0", 3, mode, observation=kind, reward="float32"), 6)


@script("kinds", "overflow", "transposed", "none", "missing-key")
def vectors_refuse(run, kind):
    envs = run.make_vec("Returns-v0", 2, observation=kind)
    yield envs.reset(seed=0)
    yield raised(lambda: envs.step([0, 0]), Exception)


@script("kinds", "numbers", "huge", "arrays", "irregular", "changing", "sparse", "ordered", "masks")
def infos_of_vectors(run, kind):
    envs = run.make_vec("Reports-v0", 7, kind=kind)
    yield from play(envs, 8)
    yield envs.reset(options={"reset_mask": np.arange(7) % 3 == 1})


@script("kinds")
def keys_that_are_no_text(run):
    yield run.make("Keyed-v0").observation_space
    yield from play(run.make("Keyed-v0"), 2)
    yield from play(run.make_vec("Keyed-v0", 2), 2)


@script("kinds")
def actions(run):
    push = np.float64([0.1, 1 / 3])
    for space, given in {
        "box": [push, push.astype(np.float32), [0.1, 1], (1, 2), push[:1], np.int8([1, 0]), None],
        "discrete": [1, np.int64(1), np.uint8(2), np.array(1), True, 1.0, 2**70, "left"],
        "dict": [{"push": push, "gear": 1}, {"gear": np.int32(1), "more": b"x"}],
    }.items():
        env = run.make("Echo-v0", space=space)
        env.reset()
        yield [env.step(action)[4] for action in given]
    pushes = np.stack([push, -push])
    for space, given in {
        "box": [pushes, pushes.astype(np.float32), [[0.1, 1], [0.2, 2]]],
        "discrete": [np.int64([1, 2]), np.int32([1, 2]), [1, 2]],
        "dict": [{"push": pushes, "gear": np.int64([0, 1])}],
    }.items():
        envs = run.make_vec("Echo-v0", 2, space=space)
        envs.reset()
        yield [envs.step(each)[4] for each in given]


@script("kinds")
def kwargs_and_options(run):
    given = [
        np.float32(0.1),
        (1, 2),
        {1: b"x"},
        pathlib.Path("a"),
        range(3),
        2**70,
        np.array(["a"]),
    ]
    yield run.make("Echo-v0", given=given).reset(options={"given": given})
    env = run.make("Patient-v0", timeout=0.000001, isolate="yes").unwrapped
    yield env.timeout, env.isolate, run.make("Patient-v0", timeout="long").unwrapped.timeout
    yield run.make("Tuned-v0", gain=3).unwrapped.spec.kwargs["size"]
    yield [run.make("Tuned-v0").spec.kwargs[name] for name in ("size", "gain")]


@script("kinds")
def infos(run):
    env = run.make("Infos-v0")
    env.reset(seed=1)
    info = env.step(0)[4]
    yield info
    yield copy.deepcopy(info), pickle.loads(pickle.dumps(info))
    yield info["score"].place.x, info["move"] + 1, info["default"]["new"]
    yield env.step(info["move"])[1]


@script("kinds")
def changing_spaces(run):
    env = run.make("Resizing-v0")
    for size in (3, 5):
        yield env.reset(options={"size": size}), env.observation_space, env.action_space
        yield env.step(0), env.action_space


@script("kinds")
def spaces_of_its_own(run):
    env = run.make("Legal-v0")
    env.action_space.seed(3)
    yield [env.action_space.sample() for _ in range(5)], 3 in env.action_space, env.action_space.n
    yield env.observation_space.sample(), isinstance(env.action_space, spaces.Discrete)


@script("kinds", "rgb_array", "depth_array", "both")
def frames(run, mode):
    env = run.make("Drawing-v0", render_mode=mode)
    env.reset()
    yield env.render(), env.metadata["by"], env.metadata["render_fps"], env.render_mode


@script("kinds")
def endings_and_exceptions(run):
    env = run.make("Plain-v0")
    env.reset()
    yield [env.step(0)[1:4] for _ in range(45)]
    env = run.make("Touchy-v0").unwrapped
    env.reset()
    yield env.step(0), raised(lambda: env.step(1), KeyError), env.step(0)
    yield raised(lambda: env.reset(options={"level": 2}), TypeError)


@script("kinds")
def constructors_draw(run):
    for _ in range(2):
        np.random.seed(4)
        random.seed(4)
        yield [run.make("World-v0").reset(seed=0)[0] for _ in range(3)]
        run.make("Plain-v0")
        yield np.random.rand(), random.random()


@script("kinds")
def seeds_before_a_reset(run):
    yield run.make("Seeded-v0", seed=7).reset(), run.make("GlobalSeed-v0").reset()
    env = run.make("Seeded-v0")
    env.unwrapped.seed(8)
    yield env.reset()
    env, generator = run.make("Seeded-v0"), np.random.default_rng(9)
    env.unwrapped.np_random = generator
    yield env.reset(), generator.random(), env.step(0)
    yield run.make_vec("Seeded-v0", 2, seed=7).reset()


@script("kinds")
def attributes(run):
    env = run.make("Arm-v0")
    arm = env.unwrapped
    env.reset(seed=0)
    position, goals = arm.position, arm.config["goals"]
    arm.gain, arm._secret = 3, 5
    arm.model.masses[1] *= 10
    arm.model[1].angle = 0.5
    arm.config["noise"] = 0.25
    arm.config["walls"].add((2, 2))
    heapq.heappush(goals, 0)
    yield env.step(1), position, goals, arm.total, arm.model.limits, arm.position is position
    np.multiply(position, 2, out=position)
    yield arm.np_random.integers(1000), env.step(arm.moves.LEFT), arm.np_random_seed
    env.set_wrapper_attr("gain", 4)
    yield env.get_wrapper_attr("gain"), env.get_wrapper_attr("action_masks")(), arm.reward_space
    yield arm.compute_reward(np.ones((3, 2)), np.zeros((3, 2)), [{}] * 3)
    arm.model.copy_masses_to((out := np.zeros((2, 3)))[1])
    yield out, len(arm.model), [joint.name for joint in arm.model], arm.model is arm.model
    yield copy.deepcopy(arm.model)[0] == arm.model[0], callable(arm.model), callable(arm.new_joint)
    yield raised(lambda: arm.nothing, AttributeError), hasattr(arm.model, "nothing")
    yield raised(lambda: setattr(arm, "total", 1), AttributeError), "gain" in dir(arm)
    yield (
        raised(lambda: arm.model.limits.fill(0), ValueError),
        raised(lambda: arm.model[2], IndexError),
    )
    joint = arm.new_joint()
    arm.model.joints[1] = joint
    yield arm.count_lent(), arm.model[1] is joint
    del joint, arm.model.joints[1]
    yield arm.count_lent()


@script("kinds")
def attributes_of_members(run):
    envs = run.make_vec("Arm-v0", 3)
    envs.reset(seed=0)
    envs.set_attr("gain", [1, 2, 3])
    envs.get_attr("model")[1].masses[0] = 7
    envs.envs[2].unwrapped.config["noise"] = 10.0
    yield envs.step(np.int64([0, 1, 0])), envs.call("action_masks"), envs.get_attr("position")


@script("kinds", False, True)
def agents(run, has_vector_rewards):
    env = run.make_relay(has_vector_rewards=has_vector_rewards)
    yield env.reset(seed=0), env.possible_agents, env.state_space
    while env.agents:
        yield env.step(dict.fromkeys(reversed(env.agents), 2)), list(env.agents), env.state()


@script("real")
def half_cheetah(run):
    env, rng = run.make("HalfCheetah-v5"), np.random.default_rng(0)
    yield env.reset(seed=0), env.observation_space, env.action_space
    env.unwrapped.model.body_mass[1] *= 10
    env.unwrapped.model.opt.gravity[2] = -5
    speeds = env.unwrapped.data.qvel
    for _ in range(200):
        yield env.step(rng.uniform(-1, 1, 6)), speeds.copy()
    env.unwrapped.set_state(np.zeros(9), np.ones(9))
    yield env.step(np.zeros(6)), env.unwrapped.data.body("torso").xpos, env.unwrapped.dt
    envs = run.make_vec("HalfCheetah-v5", 3)
    yield envs.reset(seed=0), [envs.step(rng.uniform(-1, 1, (3, 6))) for _ in range(20)]


@script("real")
def atari_preprocessing(run):
    env = wrappers.AtariPreprocessing(
        run.make("BreakoutNoFrameskip-v4"), terminal_on_life_loss=True
    )
    yield from play(wrappers.FrameStackObservation(env, 4), 150)
    yield env.unwrapped.ale.lives(), env.unwrapped.get_action_meanings(), env.unwrapped.ale.getRAM()
    state = env.unwrapped.clone_state()
    first = [env.step(1)[0] for _ in range(5)]
    env.unwrapped.restore_state(state)
    yield first, [env.step(1)[0] for _ in range(5)]


@script("real")
def minigrid(run):
    env = run.make("MiniGrid-DoorKey-5x5-v0", render_mode="rgb_array")
    yield from play(env, 300)
    grid = env.unwrapped.grid
    yield env.render(), env.unwrapped.agent_pos, [cell and cell.type for cell in grid.grid]
    yield (
        env.step(env.unwrapped.actions.left),
        grid.encode(),
        "x" in env.observation_space["mission"],
    )
    yield from play(run.make_vec("MiniGrid-DoorKey-5x5-v0", 4), 260)


@script("real")
def many_objectives(run):
    env = run.make("deep-sea-treasure-v0")
    yield env.unwrapped.reward_space, env.unwrapped.pareto_front(0.9)
    yield from play(env, 50)


class Direct:
    def __init__(self, owner):
        self.prefix = "kinds/" if owner == "kinds" else ""
        for module in ["kinds"] if owner == "kinds" else ["ale_py", "minigrid", "mo_gymnasium"]:
            __import__(module)

    def make(self, name, **kwargs):
        return gymnasium.make(self.prefix + name, disable_env_checker=True, **kwargs)

    def make_vec(self, name, count, mode="NextStep", **kwargs):
        makers = [lambda: self.make(name, **kwargs)] * count
        return gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=mode)

    def make_relay(self, **kwargs):
        return __import__("kinds.agents").agents.Relay(**kwargs)


class Pulled:
    def __init__(self, owner):
        self.envpull, self.prefix = __import__("envpull"), owner + "/"

    def make(self, name, **kwargs):
        return self.envpull.make(self.prefix + name, **kwargs)

    def make_vec(self, name, count, mode="NextStep", **kwargs):
        return self.envpull.make_vec(self.prefix + name, count, autoreset_mode=mode, **kwargs)

    def make_relay(self, **kwargs):
        return self.envpull.make_parallel("kinds/Relay-v0", **kwargs)


class ThroughGymnasium(Pulled):
    def make(self, name, **kwargs):
        return gymnasium.make(f"envpull:{self.prefix}{name}", disable_env_checker=True, **kwargs)


def seen(run, function, arguments):
    # Each is spelt at once, since later calls may change it.
    return json.loads(json.dumps([spelt(value) for value in function(run, *arguments)]))


if __name__ == "__main__":
    SCRIPTS.print_seen(Direct)
