"""Released packages: their ids and their extras. The releases are wheels in a folder."""

import pytest
from machine import Machine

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

    for registered, adopted in [("Hard/Walk-v0", "Hard-Walk-v0"), ("Run-v0", "Run-v0")]:
        hint = f"hint: did you mean `zzwalks/{adopted}`?"
        assert hint in machine.envpull("run", registered, status=1).stderr
        assert f"zzwalks/{adopted} " in machine.envpull("search", registered).stdout

    machine.envpull("remove", "zzwalks/Mine-v0")
    assert "Building" not in machine.envpull("update", "pypi:zzwalks").stderr
    assert machine.pay("zzwalks/Mine-v0") == 4


def test_extras_add_up_whether_by_name_or_through_an_index(machine):
    source = registering("zzgames", [f"Plain{number}-v0" for number in range(30)])
    metadata = []
    for extra, pay in [("red", 7), ("blue", 8)]:
        machine.release(f"zz{extra}", f"PAY = {pay}")
        metadata += [f"Provides-Extra: {extra}", f"Requires-Dist: zz{extra}; extra == '{extra}'"]
        source += f"def {extra}():\n    import zz{extra}\n    return Walk(zz{extra}.PAY)\n"
        source += f"gymnasium.register('{extra}-v0', 'zzgames:{extra}')\n"
    machine.release("zzgames", source, *metadata)
    machine.envpull("init")

    lines = machine.envpull("pull", "pypi:zzgames[red]").stdout.splitlines()
    assert (
        lines[1] == "  32 ids, 1 of which cannot play; `envpull list` shows them all. Among them:"
    )
    assert len(lines) < 12
    remedy = "envpull pull 'pypi:zzgames[blue]'"
    assert remedy in lines[-1]
    assert remedy in machine.envpull("run", "zzgames/blue-v0", status=1).stderr

    machine.envpull("index", "init", "lab")
    (machine.folder / "lab/packages").mkdir(exist_ok=True)
    entry = 'source = "pypi:zzgames"\nenv = [{ id = "zzgames/blue-v0", extras = ["blue"] }]'
    (machine.folder / "lab/packages/zzgames.toml").write_text(entry)
    machine.envpull("index", "add", "lab", "./lab")
    machine.envpull("pull", "zzgames/blue-v0")
    assert [machine.pay(f"zzgames/{extra}-v0") for extra in ["red", "blue"]] == [7, 8]
    assert '"pypi:zzgames[blue,red]" = "*"' in (machine.folder / "envpull.toml").read_text()
    assert "Already installed" in machine.envpull("pull", "pypi:zzgames[red]").stdout


@pytest.mark.parametrize(
    ("known", "listed"),
    [
        ("HalfCheetah-v5", "gymnasium/HalfCheetah-v5"),
        ("HalfCheetah-v2", "gymnasium/HalfCheetah-v5"),
        ("ALE/Pong-v5", "ale-py/Pong-v5"),
        ("dm_control/cheetah-run-v0", "shimmy/cheetah-run-v0"),
        ("Meta-World/MT10", "metaworld/MT10-v0"),
    ],
)
def test_an_upstream_id_leads_to_its_command(machine, known, listed):
    for command in ["pull", "run"]:
        assert f"run `envpull pull {listed}`" in machine.envpull(command, known, status=1).stderr


def test_search_knows_the_suites_by_their_own_words(machine):
    def found(text):
        return [line.split()[0] for line in machine.envpull("search", text).stdout.splitlines()]

    assert "ale-py/Pong-v5" in found("atari")
    assert {"gymnasium/HalfCheetah-v5", "shimmy/cheetah-run-v0"} <= set(found("cheetah"))
    assert "gymnasium/LunarLander-v3" not in found("mujoco")
    assert found("ALE/Pong-v5") == ["ale-py/Pong-v5"]
    assert found("connect_four_v3") == ["pettingzoo/connect_four-v3"]
    assert "`envpull pull ale-py/Pong-v5`" in machine.envpull("search", "ALE/Pong-v5").stderr
