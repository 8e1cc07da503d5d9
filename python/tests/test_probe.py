"""Environments that a package does not register, or that need something of their caller."""

import envpull
import pytest

DIALS = """
import gymnasium
class Dial(gymnasium.Env):
    def __init__(self, gain):
        self.gain = gain
    def reset(self, start, *, seed=None, options=None):
        return [start], {}
    def step(self, action):
        return action, self.gain * action["turn"], True, False, {}
def loud():
    return Dial(10)
"""


def test_a_class_with_no_id_no_spaces_and_arguments_plays_for_one_who_knows_it(home, tmp_path):
    folder = tmp_path / "dials"
    folder.mkdir()
    (folder / "requirements.txt").write_text("gymnasium")
    (folder / "dials.py").write_text(DIALS)
    with pytest.raises(envpull.errors.UsageError, match="must be a dict"):
        envpull.pull(folder, env="Loud-v1=dials:loud")
    (change,) = envpull.pull(folder, env={"Loud-v1": "dials:loud"}, quiet=True)
    assert change.ids == ["dials/Dial-v0", "dials/Loud-v1"]
    assert envpull.spec("dials/Dial-v0").obstacle == "it needs the kwarg `gain`"
    assert envpull.spec("dials/Loud-v1").obstacle == "its reset needs the option `start`"

    with pytest.raises(envpull.Error, match="it needs the kwarg `gain`"):
        envpull.make("dials/Dial-v0")
    with envpull.make("dials/Dial-v0", gain=3) as env:
        assert env.reset(options={"start": 0.5}) == ([0.5], {})
        assert env.step({"turn": 2})[:3] == ({"turn": 2}, 6, True)
