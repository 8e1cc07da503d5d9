import multiprocessing
import pickle

import envpull
import gymnasium
import numpy as np
import pytest
from support import script

BEFORE_1 = gymnasium.__version__.startswith("0.")


def test_gymnasium_imports_envpull_by_itself(maze):
    source = "import gymnasium, sys; print(gymnasium.make(f'envpull:{sys.argv[1]}').spec.id)"
    assert script(source, maze) == f"{maze}\n"


def test_importing_changes_nothing_of_gymnasiums_own_but_the_lookup():
    report = script("""
        import copy, sys, gymnasium
        from gymnasium.envs import registration
        gymnasium.register("envpull/Taxi-v4", entry_point="someone:Else")
        before = copy.deepcopy(gymnasium.registry), dict(vars(gymnasium)), dict(vars(registration))
        import envpull
        after = gymnasium.registry, vars(gymnasium), vars(registration)
        print([key for old, new in zip(before, after) for key in old if old[key] != new[key]])
        print([name for name in ("torch", "pettingzoo", "pygame", "gym") if name in sys.modules])
    """)
    assert report == "['_find_spec']\n[]\n"


@pytest.mark.parametrize("imports", ["", "import envpull"])
@pytest.mark.parametrize("asked", ["probes/Echo-v0", "probes/Echo"])
def test_the_prefix_never_plays_the_programs_own_copy(echo, imports, asked):
    report = script(f"""
        import gymnasium
        {imports}
        for id in ("{echo}", "probes/Echo-v7"):
            gymnasium.register(id, "gymnasium.envs.classic_control:CartPoleEnv")
        for id in ("envpull:{asked}", "{echo}", "envpull:{asked}"):
            print(type(gymnasium.make(id).unwrapped).__module__.partition(".")[0])
        try:
            gymnasium.make("envpull:probes/Echo-v7")
        except LookupError as error:
            print(error.kind)
    """)
    assert report.split() == ["envpull", "gymnasium", "envpull", "unknown-version"]


@pytest.mark.parametrize(("limit", "expected"), [(None, 200), (5, 5), (300, 300)])
def test_a_callers_time_limit_wins(limit, expected):
    env = gymnasium.make("envpull/Pendulum-v1", max_episode_steps=limit)
    assert env.spec.max_episode_steps == expected
    for each in (env, pickle.loads(pickle.dumps(env))):
        each.reset()
        assert [each.step([0.0])[3] for _ in range(expected)] == [False] * (expected - 1) + [True]


def test_make_vec_gives_the_native_vector():
    native = {"vectorization_mode": "custom"} if BEFORE_1 else {"max_episode_steps": 300}
    envs = gymnasium.make_vec("envpull/Pendulum-v1", 3, **native)
    assert isinstance(envs, envpull.VectorEnv)
    envs.reset(seed=0)
    ends = [step for step in range(1, 301) if envs.step(np.zeros((3, 1)))[3].all()]
    assert ends == [200 if BEFORE_1 else 300]


@pytest.mark.skipif(BEFORE_1, reason="0.29 makes no vector environment from a vector's spec")
def test_a_vectors_spec_makes_it_again():
    envs = gymnasium.make_vec(envpull.make_vec("CartPole-v1", 5, autoreset_mode="SameStep").spec)
    assert (envs.num_envs, envs.metadata["autoreset_mode"].value) == (5, "SameStep")


def test_gymnasium_collects_frames():
    env = gymnasium.make("envpull/CartPole-v1", render_mode="rgb_array_list")
    env.reset()
    env.step(0)
    assert len(env.render()) == 2


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods()[:2])
def test_other_processes(echo, start):
    makers = [lambda: gymnasium.make(f"envpull:{echo}")] * 2
    envs = gymnasium.vector.AsyncVectorEnv(makers, context=start)
    envs.reset(seed=0)
    assert envs.step([3, 4])[0].tolist() == [3, 4]
    envs.close()


def test_an_unsupported_render_mode_is_still_a_type_error(echo):
    with pytest.raises(TypeError, match="rgb_array") as raised:
        gymnasium.make(echo, render_mode="rgb_array")
    assert isinstance(raised.value, envpull.Error)
