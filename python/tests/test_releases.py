"""Released packages: their ids and their extras. The releases are wheels in a folder."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

ENVIRONMENT = """
import gymnasium
class Walk(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, pay=0):
        self.pay = pay
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, self.pay, True, False, {}
"""


class Machine:
    """A store, and the wheels that it can pull."""

    def __init__(self, folder):
        self.folder = folder

    def release(self, name, source, *metadata):
        with zipfile.ZipFile(self.folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
            about = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1", *metadata]
            wheel.writestr(f"{name}.py", source)
            wheel.writestr(f"{name}-1.dist-info/METADATA", "\n".join(about) + "\n")
            wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")

    def envpull(self, *args, status=0):
        own = {"ENVPULL_HOME": str(self.folder / "home"), "UV_FIND_LINKS": str(self.folder)}
        command = [sys.executable, "-m", "envpull", *args]
        done = subprocess.run(
            command, env={**os.environ, **own}, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def pay(self, id):
        return json.loads(self.envpull("run", id, "--json").stdout.splitlines()[0])["return"]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def registering(name, ids):
    calls = (
        f"gymnasium.register({id!r}, '{name}:Walk', kwargs={{'pay': {pay}}})\n"
        for pay, id in enumerate(ids)
    )
    return ENVIRONMENT + "".join(calls)


def test_a_release_is_adopted_and_no_one_id_refuses_the_others(machine):
    ids = ["Run-v0", "Easy/Walk-v0", "Hard/Walk-v0", "Größe-v0", "Mine-v0"]
    machine.release("zzwalks", registering("zzwalks", ids))
    machine.envpull("derive", "CartPole-v1", "zzwalks/Mine-v0", "--max-episode-steps=3")

    pulled = machine.envpull("pull", "pypi:zzwalks")
    assert "zzwalks/Mine-v0 is held by a derived environment" in pulled.stderr
    assert "Größe-v0" in pulled.stdout and "it has no id here" in pulled.stdout
    names = ["Run-v0", "Easy-Walk-v0", "Hard-Walk-v0", "Mine-v0"]
    assert [machine.pay(f"zzwalks/{name}") for name in names] == [0, 1, 2, 3]

    machine.envpull("remove", "zzwalks/Mine-v0")
    assert "Building" not in machine.envpull("update", "pypi:zzwalks").stderr
    assert machine.pay("zzwalks/Mine-v0") == 4
