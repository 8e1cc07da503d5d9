import copy
import json
import pickle
import sys

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence

CORE = [spec.id for spec in envpull.list() if spec.kind == "core" and spec.group != "MiniGrid"]
CORE += ["MiniGrid-Fetch-8x8-N3-v0", "MiniGrid-Playground-v0"]
pytestmark = pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized|out of date)")


@pytest.mark.parametrize("id", CORE)
def test_core_environments_pass_check_env(id):
    check_env(envpull.make(id))


def test_pulled_environments_pass_check_env(maze, echo):
    check_env(envpull.make(maze))
    check_env(envpull.make(echo, space="nested"))


@pytest.mark.parametrize("id", ["CartPole-v1", "Pendulum-v1", "Blackjack-v1", "FrozenLake-v1"])
def test_plays_as_gymnasium_does(id):
    ours, theirs = envpull.make(id), gymnasium.make(id)
    assert isinstance(ours, gymnasium.Env)
    # Gymnasium 0.29 wrote CartPole's infinite bounds as the largest floats.
    if id != "CartPole-v1" or not gymnasium.__version__.startswith("0."):
        assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    assert ours.spec.reward_threshold == theirs.spec.reward_threshold
    assert ours.metadata["render_fps"] == theirs.metadata["render_fps"]
    theirs.action_space.seed(0)
    for seed in range(3):
        np.testing.assert_allclose(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0], atol=1e-5)
        for _ in range(30):
            action = theirs.action_space.sample()
            step, expected = ours.step(action), theirs.step(action)
            assert type(step[0]) is type(expected[0])
            assert [type(part) for part in step[1:]] == [float, bool, bool, dict]
            np.testing.assert_allclose(step[0], expected[0], atol=1e-4)
            assert step[1] == pytest.approx(expected[1], abs=1e-4)
            assert step[2:4] == expected[2:4]
            assert step[4] == pytest.approx(expected[4])
            if step[2] or step[3]:
                break


@pytest.mark.parametrize(
    "space",
    [
        "discrete",
        "shifted",
        "shifted_multi",
        "matrix",
        "half",
        "binary",
        "text",
        "nested",
        "sequence",
        "graph",
        "custom",
    ],
)
def test_every_kind_of_space_makes_the_round_trip(echo, space):
    with envpull.make(echo, space=space) as env:
        assert env.reset(seed=0)[0] in env.observation_space
        env.action_space.seed(1)
        action = env.action_space.sample()
        observation = env.step(action)[0]
        assert observation in env.observation_space
        np.testing.assert_equal(observation, action)


def test_a_dict_space_keeps_its_order(echo):
    with envpull.make(echo, space="nested") as env:
        assert list(env.observation_space.spaces) == list(env.reset()[0]) == ["z", "a"]
        assert env.observation_space["z"][0] == spaces.Discrete(3, start=5)


def test_a_returned_array_never_changes():
    env = envpull.make("CartPole-v1")
    first = env.reset(seed=0)[0]
    second = env.step(0)[0]
    kept = first.copy(), second.copy()
    env.step(1)
    env.close()
    np.testing.assert_equal((first, second), kept)


def test_works_under_gymnasiums_wrappers():
    env = gymnasium.wrappers.FlattenObservation(envpull.make("Blackjack-v1"))
    env = gymnasium.wrappers.RecordEpisodeStatistics(env)
    assert env.reset(seed=0)[0].sum() == 3
    assert env.step(0)[4]["episode"]["l"] == 1
    assert env.spec.id == "envpull/Blackjack-v1"


def episode_length(env):
    env.reset(seed=0)
    return next(step for step in range(1, 400) if env.step([0.0])[3] or step == 399)


def test_the_time_limit_can_be_changed_or_removed():
    limits = [None, 3, 300, -1]
    lengths = [episode_length(envpull.make("Pendulum-v1", max_episode_steps=n)) for n in limits]
    assert lengths == [200, 3, 300, 399]


def test_the_spec_makes_the_same_environment_again():
    env = envpull.make("Pendulum-v1", g=2.0, max_episode_steps=7)
    again = gymnasium.make(type(env.spec).from_json(env.spec.to_json()))
    assert episode_length(again) == episode_length(env) == 7
    assert data_equivalence(again.reset(seed=1), env.reset(seed=1))
    assert data_equivalence(again.step([1.0]), env.step([1.0]))


def test_render_modes():
    env = envpull.make("FrozenLake-v1", render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    assert (frame.dtype, frame.ndim, frame.shape[2]) == (np.uint8, 3, 3)
    env = envpull.make("FrozenLake-v1", render_mode="ansi")
    env.reset(seed=0)
    assert "G" in env.render()
    assert env.metadata["render_modes"] == ["human", "ansi", "rgb_array"]


def test_drawing_without_a_mode_warns_as_gymnasium_does():
    with pytest.warns(UserWarning, match="render_mode"):
        assert envpull.make("CartPole-v1").render() is None


def test_human_mode_shows_every_step():
    import pygame

    shown, drawn = (envpull.make("CartPole-v1", render_mode=m) for m in ("human", "rgb_array"))
    for env in (shown, drawn):
        env.reset(seed=0)
        for _ in range(6):
            env.step(1)
    screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    np.testing.assert_equal(screen, drawn.render())
    assert shown.render() is None
    shown.close()
    assert not pygame.display.get_init()


def test_human_mode_without_pygame_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    assert envpull.make("CartPole-v1").metadata["render_modes"] == ["rgb_array"]
    with pytest.raises(errors.MissingDependencyError, match="pip install pygame-ce"):
        envpull.make("CartPole-v1", render_mode="human").reset()


def test_text_that_is_shown_keeps_only_its_colours(capsys):
    from envpull._window import Window

    Window("title", 1000).show("\x1b[41mS\x1b[0m\n\x1b]0;title\x07")
    assert capsys.readouterr().out == "\x1b[41mS\x1b[0m\n]0;title\n"


@pytest.mark.parametrize("again", [lambda env: pickle.loads(pickle.dumps(env)), copy.deepcopy])
def test_pickles_with_its_options(again):
    env = envpull.make("Pendulum-v1", g=3.0, max_episode_steps=4, render_mode="rgb_array")
    twin = again(env)
    assert (twin.spec, twin.render_mode) == (env.spec, "rgb_array")
    assert episode_length(twin) == episode_length(env) == 4
    assert data_equivalence(twin.render(), env.render())


def test_a_pickle_refuses_another_build(maze):
    build = envpull.spec(maze).build
    other = pickle.dumps(envpull.make(maze)).replace(build.encode(), b"0" * len(build))
    with pytest.raises(errors.OtherBuildError, match=build[:12]):
        pickle.loads(other)


def test_attributes_and_methods_inside_a_worker(echo):
    with envpull.make(echo) as env:
        env.reset()
        env.set_attr("length", 1)
        assert env.get_attr("length") == 1
        assert env.step(0)[2] is True
        assert env.call("add", np.arange(2), second=0.5).tolist() == [0.5, 1.5]
        data = {"a": [1, (None, True)], "b": "é", "c": 2**63}
        env.set_attr("timeout", data)
        assert json.dumps(env.get_attr("timeout"), default=int) == json.dumps(data)
        with pytest.raises(errors.ArgumentError, match="nothing"):
            env.get_attr("nothing")


def test_wrapper_attributes_reach_into_the_worker(echo):
    with gymnasium.make(echo, length=9) as env:
        assert env.get_wrapper_attr("length") == 9
        env.unwrapped.set_wrapper_attr("length", 2)
        assert env.unwrapped.get_attr("length") == 2
        with pytest.raises(AttributeError):
            env.get_wrapper_attr("nothing")


def test_a_packages_own_wrappers_apply_in_order(echo):
    wrappers = [
        "probes:Scale",
        "probes:Scale(3)",
        {"entry": "probes:Scale", "kwargs": {"factor": 5}},
    ]
    with envpull.make(echo, wrappers=wrappers) as env:
        env.reset()
        assert env.step(0)[1] == 30


def test_a_kwarg_may_have_the_name_of_an_option(echo):
    with envpull.make(echo, timeout=60, env_kwargs={"timeout": "its own"}) as env:
        assert env.get_attr("timeout") == "its own"


def test_an_isolated_plugin_plays_the_same(maze):
    with envpull.make(maze) as inside, envpull.make(maze, isolate=True) as outside:
        assert data_equivalence(inside.reset(seed=3), outside.reset(seed=3))
        assert data_equivalence(inside.step(1), outside.step(1))


def test_a_package_gets_a_discrete_action_in_its_own_dtype(echo):
    with envpull.make(echo, space="narrow") as env:
        env.reset(seed=0)
        assert env.step(3)[0] == 3 and env.call("took_a_member")


def test_a_numpy_scalar_among_the_settings_is_a_plain_number_for_native_code():
    with envpull.make("Pendulum-v1", g=np.float32(9.5)) as env:
        assert type(env._envpull.spec.kwargs["g"]) is float
