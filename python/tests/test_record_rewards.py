"""Rewards of several parts, random constructors and edits, in `run`, records and the sampler."""

import copy
import json
import sys

import envpull
import numpy as np
import pytest
from envpull import errors
from envpull.record import RecordEpisodeStatistics, scoreboard
from record_support import Counter, lines
from support import run

SOURCE = """
import gymnasium, numpy as np

class Parts(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, form="vector"):
        self.form, self.world = form, np.random.random()

    def reset(self, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        forms = {
            "vector": np.array([1, -self.steps], np.float32),
            "dict": {"food": 1, "risk": -self.steps},
            "world": self.world,
        }
        return 0, forms[self.form], self.steps == 3, False, {}

gymnasium.register("parts/Parts-v0", "parts:Parts")
"""
RETURNS = {"vector": [3, -6], "dict": {"food": 3, "risk": -6}}


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    (folder / "parts.py").write_text(SOURCE)
    (folder / "requirements.txt").write_text("gymnasium")
    [change] = envpull.pull(folder, editable=True, quiet=True)
    assert change.notes == []
    yield "parts/Parts-v0", folder
    envpull.remove(folder, quiet=True)


def command(*words):
    return run(sys.executable, "-m", "envpull", *words)


def returns(id, *flags):
    return [
        json.loads(line)["return"] for line in command("run", id, "--json", *flags).splitlines()
    ]


def tables(site):
    [page] = site.glob("parts-*.html")
    return page.read_text().count("<table>")


@pytest.mark.parametrize("form", RETURNS)
def test_run_keeps_each_part_and_a_rank_needs_weights(parts, form, tmp_path):
    flags = "--kwarg", f"form={form}", "--record", tmp_path / "runs"
    assert returns(parts[0], *flags, "--num-envs", 2, "--episodes", 3) == [RETURNS[form]] * 3
    assert [line["return"] for line in lines(tmp_path / "runs/episodes.jsonl")] == [
        RETURNS[form]
    ] * 3
    assert returns(parts[0], *flags, "--reward-weights", "-2, 0.5") == [-9]

    for weights in ([], [1, 2, 3]):
        with pytest.raises(errors.ArgumentError, match="2 weights") as raised:
            scoreboard(tmp_path / "runs", tmp_path / "site", reward_weights=weights)
        assert "--reward-weights" in raised.value.hint
    command("scoreboard", tmp_path / "runs", "--out", tmp_path / "site", "--reward-weights=-2,.5")
    assert tables(tmp_path / "site") == 1
    assert next((tmp_path / "site").glob("parts-*.html")).read_text().count(">-9.00</strong>") == 2


def test_run_prints_a_vector_return(parts):
    assert command("run", parts[0], "--episodes", 2).splitlines()[1:] == [
        "episode 1: return [3.0,-6.0], 3 steps, terminated",
        "parts/Parts-v0: mean return [3.0,-6.0] over 2 episodes, with no threshold to reach",
    ]


@pytest.mark.parametrize("form", RETURNS)
def test_statistics_add_up_each_part(parts, form):
    env = RecordEpisodeStatistics(envpull.make(parts[0], form=form))
    for steps in (1, 3):
        env.reset()
        infos = [env.step(0)[4] for _ in range(steps)]
    np.testing.assert_equal([infos[2]["episode"]["r"], *env.return_queue], [RETURNS[form]] * 2)

    envs = RecordEpisodeStatistics(envpull.make_vec(parts[0], 2, form=form))
    envs.reset()
    envs.step([0, 0])
    envs.reset(options={"reset_mask": np.array([True, False])})
    ends = [envs.step([0, 0])[4].get("episode") for _ in range(7)]
    second = {"food": [0, 3], "risk": [0, -6]} if form == "dict" else [[0, 0], [3, -6]]
    np.testing.assert_equal([ends[1]["r"], ends[5]["r"]], [second] * 2)
    np.testing.assert_equal(list(envs.return_queue), [RETURNS[form]] * 4)


def test_a_copy_keeps_the_parts_so_far():
    class Paired(Counter):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, (reward, 1), *rest

    env = RecordEpisodeStatistics(Paired(2))
    env.reset()
    env.step(0)
    assert env.episode_returns.tolist() == [1, 1]
    assert copy.deepcopy(env).step(0)[4]["episode"]["r"].tolist() == [3, 2]


def rewards(env, **options):
    with envpull.Sampler(
        env, lambda it: it["obs"], rollout_fragment_length=1, **options
    ) as sampler:
        return sampler.sample()["rewards"].tolist()


def test_the_sampler_asks_for_weights(parts):
    for env in (parts[0], envpull.make_vec(parts[0], 1)):
        with pytest.raises(errors.ArgumentError, match="one number is needed"):
            rewards(env)
    assert rewards(parts[0], reward_weights=[2, 0.5]) == [1.5]


def test_a_seed_fixes_what_constructors_draw(parts):
    def played(seed):
        return returns(parts[0], "--kwarg", "form=world", "--num-envs", 2, "--seed", seed)

    def sampled(seed):
        return rewards(parts[0], num_envs=2, form="world", seed=seed)

    for worlds in (played, sampled):
        first = worlds(5)
        assert first == worlds(5) and len({*first, *worlds(7)}) == 4


def test_runs_from_before_and_after_an_edit_are_not_ranked_together(parts):
    id, folder = parts

    def record(name):
        env = envpull.make(id, reward_weights=[1, 1])
        with RecordEpisodeStatistics(env, path=folder / "runs" / f"{name}.jsonl") as env:
            env.reset()
            for _ in range(3):
                env.step(0)
        return tables(scoreboard(folder / "runs", folder / "site").parent)

    command("run", id, "--reward-weights", "1,1", "--record", folder / "runs")
    assert record("same") == 1
    (folder / "parts.py").write_text(SOURCE.replace("[1, -self", "[100, -self"))
    assert record("edited") == 2
    (folder / "parts.py").write_text(SOURCE)
    assert record("restored") == 2
