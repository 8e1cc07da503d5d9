"""Under `send` and `recv`, a slow member is given a worker of its own, and nothing else shows."""

import copy
import pickle

import envpull
import numpy as np
import pytest
from envpull import errors
from gymnasium.utils.env_checker import data_equivalence

pytestmark = pytest.mark.usefixtures("echo")

COUNT, SLOW = 5, 2


def action(turn):
    return turn % 3


class Walkers:
    """A vector in one worker, and what each member has observed."""

    def __init__(self, slow_in, **kwargs):
        members = [{slow_in: 0.04 * (row == SLOW), "name": row} for row in range(COUNT)]
        self.envs = envpull.make_vec(
            "probes/Walker-v0", COUNT, num_threads=1, member_kwargs=members, **kwargs
        )
        self.seen = [[first] for first in self.envs.reset(seed=3)[0].tolist()]

    def processes(self):
        return self.envs.call("process")

    def play(self, slow_turns):
        """Every member goes at its own pace, until the slow one has had this many more turns."""
        end, rows, under_way = len(self.seen[SLOW]) + slow_turns, list(range(COUNT)), 0
        while rows or under_way:
            if rows:
                self.envs.send([action(len(self.seen[row])) for row in rows], rows)
            observations, *_, infos = self.envs.recv(1)
            [row], under_way = infos["env_id"].tolist(), under_way + len(rows) - 1
            self.seen[row].append(observations[0].tolist())
            # The quick ones stop in time to leave the journal whole.
            rows = [row] if len(self.seen[SLOW]) < end and len(self.seen[row]) < 3000 else []

    def divided(self):
        for _ in range(20):
            self.play(6)
            if self.processes().count(self.processes()[SLOW]) == 1:
                return self.envs
        raise AssertionError("the slow member still shares its worker")


def lockstep(envs, steps=12):
    return [envs.step([action(turn)] * COUNT)[:4] for turn in range(steps)]


@pytest.mark.parametrize("slow_in", ["step_delay", "reset_delay"])
def test_the_others_go_on_without_it_and_all_play_as_they_would_alone(slow_in):
    walkers = Walkers(slow_in)
    envs = walkers.divided()
    for row, seen in enumerate(walkers.seen):
        alone = envpull.make_vec("probes/Walker-v0", 1)
        expected = [alone.reset(seed=3 + row)[0][0].tolist()]
        expected += [alone.step([action(turn)])[0][0].tolist() for turn in range(1, len(seen))]
        assert seen == expected
    assert envs.get_attr("name") == tuple(range(COUNT))

    envs.reset(seed=0)
    envs.envs[SLOW].step_delay = 3600
    envs.send([0], [SLOW])
    others = [row for row in range(COUNT) if row != SLOW]
    for _ in range(3):
        envs.send([1] * len(others), others)
        assert sorted(envs.recv(len(others))[4]["env_id"]) == others
    envs.close()


@pytest.mark.parametrize("locked", [False, True], ids=["by state", "by journal"])
def test_it_is_still_copied_saved_reached_and_closed(locked, tmp_path):
    walkers = Walkers("step_delay", locked=locked, log=str(tmp_path))
    position = walkers.envs.envs[4].position
    envs = walkers.divided()
    envs.set_attr("step_delay", 0)
    position[0] = 1000
    saved, twin = pickle.dumps(envs), copy.deepcopy(envs)
    expected = lockstep(envs)
    assert position.tolist() == expected[-1][0][4].tolist()
    assert data_equivalence(lockstep(twin), expected, exact=True)
    del twin
    envs.close()
    assert sorted(log.read_text() for log in tmp_path.iterdir()) == [
        f"{row} closed\n" for row in range(COUNT)
    ]
    restored = pickle.loads(saved)
    assert data_equivalence(lockstep(restored), expected, exact=True)
    restored.close()


@pytest.mark.parametrize("row", [0, 4])
def test_a_reset_brings_every_part_back_after_a_crash(row):
    envs = Walkers("step_delay").divided()
    first = envs.reset(seed=1)[0]
    envs.envs[row].crashes = True
    with pytest.raises(errors.WorkerError, match=f"environment {row}"):
        lockstep(envs)
    np.testing.assert_equal(envs.reset(seed=1)[0], first)
    assert envs.get_attr("name") == tuple(range(COUNT))
    envs.close()


def test_an_agent_that_has_ended_stays_so():
    members = [{"step_delay": 0.04}, {}]
    envs = envpull.make_vec("probes/Pair-v0", 2, num_threads=1, member_kwargs=members)
    alone = envpull.make_vec("probes/Pair-v0", 2, num_threads=1)
    envs.reset(seed=0), alone.reset(seed=0)
    for turn in range(12):
        actions = {"agent_0": np.full(2, action(turn)), "agent_1": np.ones(2, int)}
        envs.send(actions)
        observations, rewards, *_, infos = envs.recv()
        expected, rows = alone.step(actions), infos["env_id"]
        np.testing.assert_equal(observations["agent_1"], expected[0]["agent_1"][rows])
        np.testing.assert_equal(rewards, expected[1][rows])
    assert len(set(envs.call("process"))) == 2
