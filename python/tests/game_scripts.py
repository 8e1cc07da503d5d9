"""Scripts for games and for packages' own vectors, in the manner of `differential`.

    python game_scripts.py OWNER

plays each script of that owner's on the package itself, and prints what it saw.
"""

import importlib

import gymnasium
import numpy as np
from differential import Scripts, raised

SCRIPTS = Scripts()
script = SCRIPTS.add


def legal_move(env, rng):
    observation, _, terminated, truncated, info = last = env.last()
    if terminated or truncated:
        return last, None
    mask = (observation if isinstance(observation, dict) else info).get("action_mask")
    space = env.action_space(env.agent_selection)
    space.seed(int(rng.integers(1 << 30)))
    return last, space.sample() if mask is None else space.sample(np.int8(mask))


def table(env):
    names = "agents agent_selection rewards _cumulative_rewards terminations truncations infos"
    return [getattr(env, name) for name in names.split()]


@script("games", "games.cards.heap_v1", "games.duel_v0")
@script("pettingzoo", "pettingzoo.classic.tictactoe_v3", "pettingzoo.classic.rps_v2")
def turns(run, module, moves=60):
    env, rng = run.aec(module), np.random.default_rng(0)
    yield env.possible_agents, [env.action_space(agent) for agent in env.possible_agents]
    while moves > 0:
        env.reset(seed=moves)
        for agent in env.agent_iter(moves):
            last, action = legal_move(env, rng)
            yield agent, last, env.step(action), table(env)
            moves -= 1
    env.close()


@script("pettingzoo", "pettingzoo.classic.rps_v2")
@script("games", "games.duel_v0")
def rounds(run, module, steps=30):
    env = run.parallel(module)
    yield env.reset(seed=0)
    for step in range(steps):
        actions = {}
        for number, agent in enumerate(env.agents):
            env.action_space(agent).seed(step * 1000 + number)
            actions[agent] = env.action_space(agent).sample()
        yield env.step(actions) if actions else env.reset(seed=step), list(env.agents)
    env.close()


@script("games")
def looks_and_mistakes(run):
    env = run.aec("games.cards.heap_v1", stones=2, render_mode="rgb_array")
    yield raised(lambda: env.rewards, AttributeError)
    env.reset()
    yield env.last(observe=False), env.unwrapped.looks
    yield env.observe("player_2"), env.last(), env.unwrapped.looks
    yield raised(lambda: env.step(2), ValueError), table(env)
    env.unwrapped.heap = 1
    env.step(0)
    yield raised(lambda: env.step(0), ValueError), table(env), env.render()


@script("pettingzoo")
def an_illegal_move(run):
    env = run.aec("pettingzoo.classic.tictactoe_v3")
    env.reset(seed=0)
    for action in (4, 4, None, None):
        yield env.last(), env.step(action), table(env), env.unwrapped.board.squares


@script("pettingzoo")
def the_game_inside_a_parallel_form(run):
    env = run.parallel("pettingzoo.classic.rps_v2", max_cycles=3)
    env.reset(seed=0)
    env.step({"player_0": 1, "player_1": 2})
    yield env.unwrapped.num_moves, env.unwrapped.max_cycles


def batches(envs, steps, seed=0):
    yield envs.num_envs, envs.single_observation_space, envs.observation_space, envs.action_space
    yield envs.metadata["autoreset_mode"].value
    yield envs.reset(seed=seed)
    envs.action_space.seed(0)
    for _ in range(steps):
        yield envs.step(envs.action_space.sample())


@script("games", "SameStep", "NextStep")
def only_a_vector(run, mode):
    envs = run.vector("games/Herd-v0", autoreset_mode=mode, render_mode="rgb_array")
    yield from batches(envs, 12, [5, 6, 7])
    yield envs.get_attr("goal"), envs.envs[1].unwrapped.steps, envs.render()
    envs.set_attr("goal", [1, 1, 9])
    yield envs.reset(options={"reset_mask": np.array([True, False, True])})
    yield envs.step([1, 0, 1]), envs.call("render")


@script("games", 1, 4)
def own_vector(run, count):
    envs = run.vector("games/Walk-v0", count, "vector_entry_point", num_threads=3)
    yield from batches(envs, 12)
    yield envs.given, envs.reset(seed=np.arange(count), options={"a": (1,)}), envs.reset()
    yield envs.send(np.ones(count, np.int32)), envs.recv()


@script("real")
def atari_in_its_own_threads(run):
    yield from batches(run.breakout(3, episodic_life=True), 120)


class Direct:
    def __init__(self, owner):
        importlib.import_module("ale_py" if owner == "real" else owner)
        self.vector = gymnasium.make_vec

    def aec(self, module, **kwargs):
        found = importlib.import_module(module)
        if hasattr(found, "env"):
            return found.env(**kwargs)
        return importlib.import_module("pettingzoo.utils").parallel_to_aec(found.parallel_env())

    def parallel(self, module, **kwargs):
        return importlib.import_module(module).parallel_env(**kwargs)

    def breakout(self, count, **kwargs):
        registered = {"frameskip": 1, "repeat_action_probability": 0.0}
        return gymnasium.make_vec("ALE/Breakout-v5", count, **registered, **kwargs)


class Pulled:
    def __init__(self, owner):
        self.envpull, self.owner = importlib.import_module("envpull"), owner
        self.vector = self.envpull.make_vec

    def id(self, module):
        return self.owner + "/" + "-v".join(module.rpartition(".")[2].rsplit("_v", 1))

    def aec(self, module, **kwargs):
        return self.envpull.make_aec(self.id(module), **kwargs)

    def parallel(self, module, **kwargs):
        return self.envpull.make_parallel(self.id(module), **kwargs)

    def breakout(self, count, **kwargs):
        return self.vector("real/BreakoutNoFrameskip-v4", count, "vector_entry_point", **kwargs)


if __name__ == "__main__":
    SCRIPTS.print_seen(Direct)
