"""Copies in mid-episode, and checkpoints."""

import copy
import gc
import os
import pickle
import sys
import time
from pathlib import Path

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from gymnasium.utils.env_checker import data_equivalence
from support import ROOT, run, script

pytestmark = pytest.mark.usefixtures("kinds")

WANDER = "kinds/Wander-v0"
CORE = [spec.id for spec in envpull.list() if spec.kind == "core" and "MiniGrid" not in spec.id]
CORE.append("envpull/MiniGrid-DoorKey-5x5-v0")
SIX = [
    "CartPole-v1",
    "Taxi-v4",
    "real/MiniGrid-DoorKey-5x5-v0",
    "real/LunarLander-v3",
    "real/HalfCheetah-v5",
    "real/BreakoutNoFrameskip-v4",
]


def pickled(env):
    return pickle.loads(pickle.dumps(env))


BOTH = pytest.mark.parametrize("again", [copy.deepcopy, pickled])


def play(env, steps):
    """Results, with actions from the environment's own space and resets that have no seed."""
    results = []
    for _ in range(steps):
        results.append(env.step(env.action_space.sample()))
        if not hasattr(env, "num_envs") and any(results[-1][2:4]):
            results.append(env.reset())
    return results


def under_way(env, steps=7):
    env.reset(seed=1)
    env.action_space.seed(2)
    play(env, steps)
    return env


def assert_follows(twin, env, steps=60):
    """One after the other, so that anything which they share would show."""
    assert data_equivalence(play(env, steps), play(twin, steps), exact=True)


def descendants(process=None):
    found = []
    for task in Path(f"/proc/{process or os.getpid()}/task").glob("*/children"):
        for child in task.read_text().split():
            found += [child, *descendants(child)]
    return found


def eventually(is_so):
    for _ in range(3000):
        if is_so():
            return
        time.sleep(0.01)
    assert is_so()


@pytest.mark.parametrize("id", SIX)
def test_a_copy_and_a_checkpoint_follow_for_1000_steps(real, id):
    with under_way(envpull.make(id), 40) as env:
        twin, loaded = copy.deepcopy(env), pickled(env)
        expected = play(env, 1000)
    for other in (twin, loaded):
        assert data_equivalence(play(other, 1000), expected, exact=True)
        other.close()


@BOTH
@pytest.mark.parametrize("id", CORE)
def test_every_core_environment_and_vector_goes_on(id, again):
    env = under_way(envpull.make(id, max_episode_steps=25, render_mode="rgb_array"))
    twin = again(env)
    assert data_equivalence(twin.render(), env.render())
    assert_follows(twin, env)
    envs = under_way(envpull.make_vec(id, 9, max_episode_steps=7))
    assert_follows(again(envs), envs)


@BOTH
@pytest.mark.parametrize(("id", "mode"), [(WANDER, "SameStep"), ("kinds/Dice-v0", "NextStep")])
def test_a_vector_of_a_package_goes_on(id, mode, again):
    envs = envpull.make_vec(id, 3, num_threads=2, autoreset_mode=mode, max_episode_steps=7)
    twin = again(under_way(envs))
    mask = {"reset_mask": np.array([False, True, False])}
    assert data_equivalence(twin.reset(options=mask), envs.reset(options=mask), exact=True)
    assert_follows(twin, envs, 20)


@BOTH
@pytest.mark.parametrize(
    ("id", "write"),
    [
        ("CartPole-v1", lambda env: setattr(env, "gravity", 20.0)),
        ("FrozenLake-v1", lambda env: env.P[0][0].reverse()),
        ("kinds/Arm-v0", lambda env: env.model.masses.fill(2)),
        (WANDER, lambda env: env.config.update(drift=3.0)),
    ],
)
def test_written_attributes_go_along(id, write, again):
    env = under_way(envpull.make(id))
    write(env.unwrapped)
    assert_follows(again(env), env, 20)


@BOTH
def test_a_random_map_goes_along(again):
    env = envpull.make("FrozenLake-v1", map_name=None)
    assert (again(env).desc == env.desc).all()
    world = envpull.make("kinds/World-v0")
    assert (again(world).goal == world.goal).all()


class Jitter(gymnasium.Wrapper):
    """Holds on to values of the environment's, which it has taken before its own `env`."""

    def __init__(self, env):
        self.rng, self.config = env.unwrapped.np_random, getattr(env.unwrapped, "config", {})
        super().__init__(env)

    def step(self, action):
        self.config["drift"] = self.rng.random()
        return self.env.step(action)


@BOTH
@pytest.mark.parametrize("id", ["envpull/FrozenLake-v1", WANDER])
def test_the_callers_wrappers_go_along_with_the_values_that_they_hold(id, again):
    env = Jitter(under_way(gymnasium.make(f"envpull:{id}", max_episode_steps=9)))
    play(env, 3)
    assert_follows(again(env), env, 20)


def test_a_handle_that_is_copied_with_its_environment_is_the_copys():
    env = envpull.make("kinds/Arm-v0")
    model, twin, same = copy.deepcopy([env.model, env, env.model])
    model.masses[0] = 5
    assert model is same
    assert (twin.model.masses[0], env.model.masses[0]) == (5, 1)
    with pytest.raises(errors.ArgumentError, match="another environment"):
        twin.model = env.model


@BOTH
@pytest.mark.parametrize("make", [envpull.make_parallel, envpull.make_aec])
def test_several_agents_go_on(make, again):
    env = make("kinds/Relay-v0")
    env.reset(seed=0)
    is_aec = make is envpull.make_aec
    env.step(1 if is_aec else {1: 1, 2: 2})
    results = []
    for each in (again(env), env):
        step = each.step(2 if is_aec else dict.fromkeys(each.agents, 2))
        results.append((each.last() if is_aec else step, list(each.agents)))
    assert data_equivalence(*results, exact=True)


@pytest.mark.parametrize("isolate", [False, True])
def test_a_crate_that_is_clone_has_copies_and_its_checkpoint_needs_a_reset(maze, isolate):
    env = under_way(envpull.make(maze, isolate=isolate))
    twin, loaded = copy.deepcopy(env), pickled(env)
    with pytest.raises(errors.NeedsResetError, match="no attribute `__state__`"):
        loaded.step(0)
    assert data_equivalence(loaded.reset(), copy.deepcopy(env).reset(), exact=True)
    assert_follows(twin, env)


def test_a_crate_that_is_not_clone_copies_only_before_its_first_reset(turns):
    env = envpull.make_parallel(turns)
    copy.deepcopy(env).reset()
    env.reset()
    with pytest.raises(errors.CopyError, match=r"derive\(Clone\)"):
        copy.deepcopy(env)


@pytest.mark.parametrize("holds", [["file"], ["thread"], ["darwin", "file"]])
def test_what_a_fork_would_share_or_lose_is_copied_another_way(holds):
    env = under_way(envpull.make(WANDER, holds=holds))
    twin = copy.deepcopy(env)
    play(twin, 2), play(env, 2)
    assert_follows(copy.deepcopy(twin), env, 20)


@pytest.mark.parametrize(
    ("id", "kwargs", "reason"),
    [
        ("kinds/Diary-v0", {}, "copy: it keeps state in the file diary\n"),
        (WANDER, {"holds": ["engine", "entropy"]}, "it runs the program cat"),
        (WANDER, {"holds": ["thread", "lock", "entropy"]}, "a thread .* led to another state"),
    ],
)
def test_with_no_exact_copy_it_says_why(id, kwargs, reason):
    env = under_way(envpull.make(id, **kwargs))
    with pytest.raises(errors.CopyError, match=reason):
        copy.deepcopy(env)
    env.step(0)


def test_a_state_file_that_a_copy_changed_is_never_read():
    env = envpull.make("kinds/Saver-v0")
    env.reset(seed=1)
    idle, other = copy.deepcopy(env), copy.deepcopy(env)
    assert idle.step(0)[1] == 1
    other.reset(seed=2)
    assert other.step(0)[1] == 2
    with pytest.raises(errors.CopyError, match="the file saved, which a copy"):
        env.step(0)
    env.reset(seed=3)
    assert env.step(0)[1] == 3


def test_copies_outlive_their_original_and_each_other():
    env = under_way(envpull.make(WANDER, timeout=5))
    first, crashing, hanging = (copy.deepcopy(env) for _ in range(3))
    second = copy.deepcopy(crashing)
    env.close()
    with pytest.raises(errors.WorkerError, match="process ended"):
        crashing.step(7)
    with pytest.raises(errors.WorkerError, match="no answer"):
        hanging.step(8)
    assert_follows(second, first, 5)
    crashing.reset()


def test_only_a_copy_that_is_closed_runs_the_packages_close(tmp_path):
    log = tmp_path / "log"
    with envpull.make(WANDER, log=log) as env:
        under_way(env, 1)
        copy.deepcopy(env)
        # Saving plays on in a fork, which must leave no trace.
        pickle.dumps(env)
        copy.deepcopy(env).close()
    eventually(lambda: log.read_text().split() == ["step", "close", "close"])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(("id", "count"), [("Taxi-v4", 10_000), (WANDER, 100)])
def test_copies_that_are_dropped_leave_nothing_behind(id, count):
    def held():
        return len(os.listdir("/dev/fd")), len(descendants()), len(os.listdir("/proc/self/task"))

    gc.collect()
    env = under_way(envpull.make(id))
    before, objects = held(), len(gc.get_objects())
    for _ in range(count // 2):
        copy.deepcopy(copy.deepcopy(env)).step(0)
    assert len(gc.get_objects()) < objects + 100
    eventually(lambda: all(map(int.__le__, held(), before)))


def test_a_checkpoint_goes_on_in_another_process(tmp_path):
    envs = [under_way(envpull.make(id), 50) for id in ("Blackjack-v1", WANDER, "kinds/Dice-v0")]
    (tmp_path / "saved").write_bytes(pickle.dumps(envs))
    source = """
        import pickle, sys
        for env in pickle.load(open(sys.argv[1], "rb")):
            print(env.step(env.action_space.sample()), env.reset())
    """
    lines = [f"{env.step(env.action_space.sample())} {env.reset()}" for env in envs]
    assert script(source, tmp_path / "saved").splitlines() == lines


def test_a_checkpoint_of_plain_state_needs_no_seed_and_no_short_history():
    envs = envpull.make_vec(WANDER, 64, num_threads=1)
    envs.reset()
    for _ in range(1600):
        envs.step(np.zeros(64, np.int64))
    envs.action_space.seed(0)
    assert_follows(pickled(envs), envs, 70)


def test_a_checkpoint_that_cannot_be_shown_exact_keeps_its_settings_and_demands_a_reset():
    env = under_way(envpull.make(WANDER, holds=["lock", "entropy"]))
    env.set_stride(3.0)
    env.config = {"drift": 2.0}
    loaded = pickled(env)
    with pytest.raises(errors.NeedsResetError, match="a lock, and the same seeds and actions"):
        loaded.step(0)
    assert (loaded.stride, loaded.config) == (3.0, {"drift": 2.0})
    assert loaded.np_random.random() == env.np_random.random()
    loaded.reset()
    loaded.step(0)
    env.config["drift"] = 1.0
    with pytest.raises(errors.CopyError, match="would lose what you wrote"):
        pickled(env)


def test_a_pickle_of_the_last_release_loads():
    arguments = (envpull.Env, "envpull/Pendulum-v1", "core", {"g": 3.0})
    env = envpull._base._restore(*arguments)
    env.__setstate__({"spec": env.spec})
    assert env.g == 3.0


def test_a_closed_environment_pickles_as_its_settings_and_has_no_copy():
    env = envpull.make("Pendulum-v1", g=3.0)
    env.close()
    assert pickled(env).g == 3.0
    with pytest.raises(errors.ClosedError):
        copy.deepcopy(env)


def test_the_tree_search_beats_the_random_policy(real):
    example = ROOT / "examples/python/tree_search.py"
    report = run(sys.executable, example, "real/MiniGrid-Empty-5x5-v0", "--episodes=1")
    search, chance = (float(line.split()[-1]) for line in report.splitlines())
    assert search > 0.9 > chance
