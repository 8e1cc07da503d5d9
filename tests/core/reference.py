"""Plays the real Gymnasium and NumPy, for the tests beside this file to compare with."""

import copy
import json
import sys

import gymnasium
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map


def balance(env, seen, info, rng):
    return int(seen @ [0.05, 0.2, 3.0, 0.6] + rng.normal(0, 0.05) > 0)


def drift(env, seen, info, rng):
    """Holds the pole at a lean, so that the cart runs off the track."""
    return int(seen[2] + 0.3 * seen[3] > 0.08)


def rock(env, seen, info, rng):
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        return 2 * int(seen[1] > 0)
    return np.float32([np.sign(seen[1]) * rng.uniform(0.5, 1.5)])


def pump(env, seen, info, rng):
    return 2 * int(seen[5] > 0)


def swing_up(env, seen, info, rng):
    cos, sin, spin = seen
    if cos > 0.9:
        return np.float32([-10 * sin - 2 * spin])
    return np.float32([np.sign(spin) * (15 - 15 * cos - spin**2 / 2)])


def plan(env, seen, info, rng):
    """Mostly follows the best policy for the environment's own table of transitions."""
    world = env.unwrapped
    if not hasattr(world, "best"):
        values = np.zeros(len(world.P))
        for _ in range(25):
            gains = [
                [sum(p * (r + (not end) * 0.95 * values[to]) for p, to, r, end in o) for o in acts]
                for acts in (world.P[state].values() for state in world.P)
            ]
            values = np.max(gains, axis=1)
        world.best = np.argmax(gains, axis=1)
    return int(world.best[seen]) if rng.random() < 0.8 else random(env, seen, info, rng)


def random(env, seen, info, rng):
    """Continuous actions lie outside their space a third of the time."""
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        return int(rng.integers(env.action_space.n))
    return np.float32(env.action_space.high * rng.uniform(-1.5, 1.5))


def random_float64(env, seen, info, rng):
    return np.float64(env.action_space.high) * rng.uniform(-1.5, 1.5)


def rock_float64(env, seen, info, rng):
    return np.float64([np.sign(seen[1]) * rng.uniform(0.5, 1.2)])


def rock_list(env, seen, info, rng):
    return rock_float64(env, seen, info, rng).tolist()


def flat(*parts):
    return [float(number) for part in parts for number in np.ravel(part)]


def play(case):
    """Writes, for each environment and step: action, endings, reward, observation and infos."""
    plain = gymnasium.make(case["id"], **case["kwargs"])
    policy, rows = globals()[case["policy"]], []
    for row, seed in enumerate(range(case["seed"], case["seed"] + case["count"])):
        rng = np.random.default_rng([seed, 1])
        env = gymnasium.make(plain.spec) if row % 2 and case["attributes"] else plain
        seen, info = env.reset(seed=seed, options=case["options"] or None)
        for name, value in case["attributes"].items() if env is not plain else ():
            assert hasattr(env.unwrapped, name), name
            setattr(env.unwrapped, name, copy.deepcopy(value))
        action, reward, ends = 0, 0, (False, False)
        for _ in range(case["steps"]):
            rows.append(flat(action, ends, reward, seen, *info.values()))
            action = policy(env, seen, info, rng)
            if any(ends):
                (seen, info), reward, ends = env.reset(), 0, (False, False)
            else:
                seen, reward, *ends, info = env.step(action)
    np.array(rows).tofile(case["file"])


def space(of):
    if isinstance(of, gymnasium.spaces.Tuple):
        return {"type": "tuple", "spaces": [space(part) for part in of]}
    if isinstance(of, gymnasium.spaces.Discrete):
        return {"type": "discrete", "n": int(of.n), "start": int(of.start)}
    low, high = ([repr(number) for number in flat(bound)] for bound in (of.low, of.high))
    return {"type": "box", "dtype": of.dtype.name, "shape": of.shape, "low": low, "high": high}


def describe(ids):
    def one(env):
        info = env.reset(seed=0)[1]
        info = env.step(env.action_space.sample())[4] | info
        return {
            "spaces": [space(env.observation_space), space(env.action_space)],
            "kwargs": env.spec.kwargs,
            "limit": env.spec.max_episode_steps,
            "threshold": env.spec.reward_threshold and float(env.spec.reward_threshold),
            "fps": float(env.metadata["render_fps"]),
            "infos": [[key, np.shape(value)] for key, value in info.items()],
        }

    return [one(gymnasium.make(name)) for name in ids]


def typed(value):
    """A value with the name of its type, at every depth."""
    if isinstance(value, np.random.Generator):
        return ["generator", typed(value.bit_generator.state)]
    if isinstance(value, np.ndarray):
        items = list(value.tobytes()) if value.dtype.kind == "S" else flat(value)
        return [value.dtype.name, value.shape, items]
    if isinstance(value, dict):
        return ["dict", [[typed(key), typed(item)] for key, item in value.items()]]
    if isinstance(value, (list, tuple)):
        return [type(value).__name__, [typed(item) for item in value]]
    value = value.item() if isinstance(value, np.generic) else value
    return [type(value).__name__, hex(value) if type(value) is int else value]


def attributes(cases):
    """The named attributes of each environment after a reset, and again after a step."""

    def one(name, kwargs, names):
        env = gymnasium.make(name, **kwargs)
        env.reset(seed=3)
        before = [typed(getattr(env.unwrapped, name)) for name in names]
        env.step(np.ones(env.action_space.shape, env.action_space.dtype)[()])
        return [before, [typed(getattr(env.unwrapped, name)) for name in names]]

    return [one(*case) for case in cases]


def lakes(seeds):
    return [generate_random_map(seed=seed) for seed in seeds]


def draws(request):
    """Interleaves the kinds of draw, since 32-bit ones keep half of a word for the next."""
    ranges = request["ranges"]

    def one(rng):
        return [
            [
                int(rng.integers(low, high)),
                rng.random(),
                rng.uniform(-3.5, 0.25),
                int(rng.choice(13)),
            ]
            for low, high in ranges * 20
        ]

    return [one(np.random.default_rng(seed)) for seed in request["seeds"]]


def orders(request):
    """Shuffles and choices. A plain draw after them shows that they drew no more and no less."""
    rng = np.random.default_rng(request["seed"])
    results = []
    for n, count in request["sizes"]:
        items = list(range(count))
        rng.shuffle(items)
        weights = rng.random(7) * [1, 0, 1, 1, 1, 1, 0]
        chosen = rng.choice(n, count, replace=False).tolist()
        weighted = int(rng.choice(7, p=weights / weights.sum()))
        results.append([items, chosen, weighted, rng.permutation(n).tolist(), int(rng.integers(9))])
    return results


def normals(request):
    rng = np.random.default_rng(request["seed"])
    return [*rng.standard_normal(request["count"]).tolist(), rng.normal(3.0, 0.1)]


print(json.dumps(globals()[sys.argv[1]](json.loads(sys.argv[2]))))
