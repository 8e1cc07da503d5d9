"""The caller's own objects and wrappers, and members with kwargs of their own."""

import copy
import dataclasses
import enum
import functools
import pickle
import sys
import threading
import types

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import SyncVectorEnv
from support import ROOT, script, venv_python

pytestmark = pytest.mark.usefixtures("kinds")

HOSTED, WANDER = "kinds/Hosted-v0", "kinds/Wander-v0"


class Side(enum.Enum):
    BUY = "buy"


@dataclasses.dataclass(frozen=True)
class Fees:
    rates: dict
    side: Side = Side.BUY
    CURRENCY = "EUR"


class Schedule:
    def __init__(self):
        self.calls = 0

    def next(self):
        self.calls += 1
        return self.calls

    def __call__(self, *_):
        return self.next()


class Curriculum:
    def level(self):
        return 3


def last_action(history, observation):
    return history[-1] * 10 + float(observation[0])


def test_a_function_is_called_back_with_the_packages_own_objects():
    env = envpull.make(HOSTED, reward=last_action, start=lambda numbers: numbers[::-1] * 2)
    env.reset()
    assert [env.step(action)[1] for action in (1, 0)] == [11, 2]
    assert env.first.tolist() == [4, 2, 0]
    assert env.reward is last_action

    def scribble(history, observation):
        observation[1] = len(history.rows) + env.unwrapped.time
        history.rows.clear()
        return 0.5

    env.unwrapped.reward = scribble
    assert env.step(0)[0].tolist() == [3, 6]
    assert env.history.rows == []
    env.reset(options={"reward": functools.partial(lambda a, *_: a, 7)})
    assert env.step(0)[1] == 7


def test_members_of_a_vector_and_a_sampler_call_back():
    envs = envpull.make_vec(HOSTED, 3, num_threads=2, reward=last_action)
    envs.reset()
    assert envs.step([0, 1, 1])[1].tolist() == [1, 11, 11]
    envs.send([1, 0, 0])
    _, rewards, _, _, infos = envs.recv()
    assert rewards[np.argsort(infos["env_id"])].tolist() == [12, 2, 2]
    policy = lambda observations: np.ones(len(observations), np.int64)  # noqa: E731
    with envpull.Sampler(HOSTED, policy, rollout_fragment_length=2, reward=last_action) as sampler:
        assert sampler.sample()["rewards"].tolist() == [11, 12]


def test_the_package_can_do_nothing_with_a_function_but_call_it():
    env = envpull.make(HOSTED, given=last_action)
    with pytest.raises(AttributeError, match="stays in the caller"):
        env.evaluate("given.__globals__")
    with pytest.raises(KeyError):
        env.evaluate("type(given)(99, 'another')()")


def test_what_a_function_raises_reaches_the_caller_unless_the_package_catches_it():
    class Broke(LookupError):
        pass

    def broke(*_):
        raise Broke("no money")

    with pytest.raises(Broke):
        envpull.make(HOSTED, start=broke)
    env = envpull.make(HOSTED, reward=broke, given=broke)
    env.reset()
    with pytest.raises(Broke, match="no money"):
        env.step(0)
    caught = "exec('try: given()\\nexcept LookupError: self.caught = True')"
    env.evaluate(caught)
    assert env.caught


@pytest.mark.parametrize("again", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_has_its_own_copy_of_a_callable_object(again):
    schedule = Schedule()
    env = envpull.make(HOSTED, reward=schedule, start=schedule)
    env.reset()
    env.step(0)
    twin = again(env)
    assert [each.step(0)[1] for each in (twin, twin, env)] == [3, 4, 3]


def test_functions_that_the_package_has_let_go_of_are_forgotten():
    env = envpull.make(HOSTED, given=last_action)
    for number in range(1000):
        env.reset(options={"reward": lambda *_, number=number: number})
    assert (env.step(0)[1], env.given) == (999, last_action)
    assert len(env._envpull.inside.tether.objects.functions) < 600


def test_objects_of_data_cross_whatever_the_python():
    given = types.SimpleNamespace(fees=Fees({1: 0.5, 2: np.float32(1)}), kind=np.float32)
    env = envpull.make(HOSTED, given=given)
    shown = "Fees(rates={1: 0.5, 2: np.float32(1.0)}, side=<Side.BUY: 'buy'>)"
    assert env.evaluate("repr(given.fees), given.fees.CURRENCY") == (shown, "EUR")


def test_the_packages_own_enum_arrives_as_itself():
    pace = envpull.make(HOSTED).evaluate("sys.modules['kinds.planning'].Pace.FAST")
    assert envpull.make(HOSTED, pace=pace).is_fast


def test_what_does_not_cross_is_named():
    with pytest.raises(errors.ArgumentError, match="in `rates`, a value of type `lock`"):
        envpull.make(HOSTED, given=Fees(threading.Lock()))
    with pytest.raises(errors.ArgumentError, match="`function` is not plain data"):
        envpull.make("Pendulum-v1", g=last_action)
    env = envpull.make(HOSTED)
    if env.evaluate("tuple(sys.version_info[:2])") == sys.version_info[:2]:
        env.given = Curriculum()
        assert env.evaluate("given.level()") == 3
    else:
        with pytest.raises(errors.ArgumentError, match=r"Curriculum` cannot go .* from Python 3"):
            env.given = Curriculum()


TABLES = """
    import sys, envpull, numpy as np, pandas as pd

    class Strategy:
        def size(self):
            return self.scale * 2

    envpull.pull(sys.argv[1], python=sys.argv[2], requirements=[sys.argv[3]], quiet=True)
    days = pd.date_range("2024-03-30", periods=3, freq="h", tz="Europe/Paris", name="day")
    frame = pd.DataFrame(
        {
            "close": np.float32([1.5, 2, np.nan]),
            "name": ["a", None, "c"],
            "lots": pd.array([1, None, 3], dtype="Int64"),
            "side": pd.Categorical(["buy", "sell", "buy"], ordered=True),
            "at": days.tz_convert("UTC"),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            7: [pd.Timestamp("2024-01-01"), {"a": 1}, pd.NaT],
        },
        index=days,
    )
    given = [frame, frame.set_index(["side", "lots"])["close"], frame.iloc[:0, :1]]
    env = envpull.make("kinds/Hosted-v0", given=given)
    shown = "[(it.to_csv(), it.index.names, str(it.dtypes).count('32')) for it in given]"
    assert env.evaluate(f"str({shown})") == str(eval(shown))
    assert env.evaluate("given[0].index.freq.nanos, given[0].side.cat.ordered") == (3600e9, True)
    print(env.evaluate("sys.modules['pandas'].__version__")[0], pd.__version__[0])
    env.given = Strategy()
    env.given.scale = 4
    print(env.evaluate("given.size()"))
"""


def test_a_data_frame_crosses_to_another_pandas_and_a_class_to_the_same_python(home):
    python = venv_python("gymnasium", "pandas>=3", "uv", python="3.11")
    kinds = ROOT / "python/tests/packages/kinds"
    assert script(TABLES, kinds, "3.11", "pandas<2.2,>=2.1", python=python).split() == [
        "2",
        "3",
        "8",
    ]


class Repeat(gymnasium.Wrapper):
    """Steps as often as the action says, so members fall out of step with each other."""

    def __init__(self, env):
        super().__init__(env)
        self.total = 0

    def reset(self, **arguments):
        self.env.reset(**arguments)
        observation, _, _, _, info = self.env.step(0)
        return observation, info

    def step(self, action):
        for _ in range(1 + int(action)):
            observation, reward, terminated, truncated, info = self.env.step(action)
            self.total += reward + self.np_random.random()
            if terminated or truncated:
                break
        return observation, self.total, terminated, truncated, {**info, "total": self.total}


def played(envs, steps=25):
    envs.action_space.seed(0)
    return [envs.step(envs.action_space.sample()) for _ in range(steps)]


@pytest.mark.parametrize(
    ("id", "mode"), [("CartPole-v1", "NextStep"), ("maze", "SameStep"), (WANDER, "NextStep")]
)
def test_wrappers_around_members_give_what_they_give_around_lone_environments(request, id, mode):
    id = request.getfixturevalue(id) if id == "maze" else id
    wrappers = [Repeat, lambda env: gymnasium.wrappers.FrameStackObservation(env, 2)]
    options = {"wrappers": wrappers, "max_episode_steps": 9}
    ours = envpull.make_vec(id, 3, num_threads=2, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: envpull.make(id, **options)] * 3, autoreset_mode=mode)
    assert data_equivalence(ours.reset(seed=4), theirs.reset(seed=4), exact=True)
    assert data_equivalence(played(ours), played(theirs), exact=True)
    assert ours.get_attr("total") == theirs.get_attr("total")
    assert data_equivalence(played(copy.deepcopy(ours)), played(ours), exact=True)


def test_wrapped_members_step_at_the_same_moment(tmp_path):
    threads = threading.active_count()
    kwargs = {"folder": tmp_path, "size": 3, "num_threads": 3, "timeout": 30}
    envs = gymnasium.make_vec("kinds/Meeting-v0", 3, wrappers=[Repeat], **kwargs)
    envs.reset(seed=0)
    assert envs.step([1, 1, 1])[0][:, 0].tolist() == [3, 3, 3]
    envs.close()
    for thread in threading.enumerate()[threads:]:
        thread.join(30)
    assert threading.active_count() == threads


def test_a_wrapped_vector_pickles_and_is_made_again_from_its_spec():
    envs = envpull.make_vec(WANDER, 2, wrappers=["gymnasium.wrappers:ClipReward(0, 0.5)", Repeat])
    envs.reset(seed=0)
    again = gymnasium.make_vec(gymnasium.make_vec(WANDER, 2, wrappers=[Repeat]).spec)
    assert isinstance(again.envs[1], Repeat)
    assert data_equivalence(played(pickle.loads(pickle.dumps(envs))), played(envs), exact=True)
    with pytest.raises(errors.ArgumentError, match="before your own"):
        envpull.make_vec(WANDER, 2, wrappers=[lambda env: env, "gymnasium.wrappers:ClipAction"])


def test_an_exception_in_a_wrapper_or_a_member_reaches_the_caller():
    class Picky(gymnasium.ActionWrapper):
        def action(self, action):
            return {0: 0, 1: 1}[int(action)]

    envs = envpull.make_vec("kinds/Touchy-v0", 2, num_threads=1, wrappers=[Picky])
    envs.reset()
    with pytest.raises(KeyError, match="5"):
        envs.step([0, 5])
    with pytest.raises(errors.EnvError, match="environment 1"):
        envs.step([0, 1])
    envs.reset()
    envs.step([0, 0])


def test_gymnasiums_make_vec_takes_wrappers_in_the_call_that_imports_envpull():
    source = """
        import gymnasium
        envs = gymnasium.make_vec(
            "envpull:envpull/CartPole-v1", 2, wrappers=[gymnasium.wrappers.TimeAwareObservation]
        )
        print(envs.reset()[0].shape, gymnasium.spec("envpull/CartPole-v1").kwargs)
    """
    assert script(source) == "(2, 5) {}\n"


@pytest.mark.parametrize(("id", "name"), [("Pendulum-v1", "g"), (WANDER, "stride")])
def test_each_member_plays_as_a_lone_environment_with_its_kwargs(id, name):
    own = [{name: 1.0}, {}, {}, {name: 3.0}]
    envs = envpull.make_vec(id, 4, member_kwargs=own, num_threads=2, **{name: 2.0})
    alone = SyncVectorEnv([functools.partial(envpull.make, id, **{name: 2.0, **it}) for it in own])
    assert envs.get_attr(name) == (1, 2, 2, 3)
    assert data_equivalence(envs.reset(seed=0), alone.reset(seed=0), exact=True)
    twins = copy.deepcopy(envs), pickle.loads(pickle.dumps(envs)), envs
    expected = [step[:4] for step in played(alone)]
    assert all(data_equivalence([step[:4] for step in played(it)], expected) for it in twins)


def test_members_kwargs_that_do_not_fit_are_named():
    with pytest.raises(errors.UsageError, match="1 entries, for 2"):
        envpull.make_vec("Pendulum-v1", 2, member_kwargs=[{}])
    with pytest.raises(errors.ArgumentError, match="list of dicts"):
        envpull.make_vec("Pendulum-v1", 2, member_kwargs={"g": [1, 2]})
    with pytest.raises(errors.EnvError, match="differ in their spaces"):
        envpull.make_vec("FrozenLake-v1", 2, member_kwargs=[{}, {"map_name": "8x8"}])
    for id in ("Pendulum-v1", WANDER):
        with pytest.raises(errors.ArgumentError, match="gg") as raised:
            envpull.make_vec(id, 2, member_kwargs=[{}, {"gg": 1}])
        assert raised.value.env_index == 1
