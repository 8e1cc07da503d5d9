"""LeRobot's EnvHub: a folder or repository with `env.py` and `make_env`."""

import envpull
import numpy as np
import pytest
from support import ROOT, run

PACKAGING = """
[project]
name = "arms"
version = "1.0.0"
dependencies = ["gymnasium"]

[tool.setuptools]
packages = ["arms"]
package-dir = { "arms" = "%s" }
"""
MAKE_ENV = """
import arms, gymnasium

def make_env(n_envs=1, use_async_envs=False):
    return gymnasium.make("CartPole-v1", max_episode_steps=arms.STEPS)
"""
ARMS = "import pathlib\nSTEPS = int(pathlib.Path(__file__).with_name('steps.txt').read_text())"


@pytest.fixture(scope="module")
def ids():
    return envpull.pull(ROOT / "python/tests/packages/hub", quiet=True)[0].ids


def test_each_task_of_each_suite_is_an_id(ids):
    assert list(ids) == ["hub/poles-0-v0", "hub/poles-1-v0", "hub/soft-cars-0-v0"]


def test_a_task_is_its_vectors_member_with_its_wrappers(ids):
    env, same = envpull.make(ids[0], cfg={"steps": 2}), envpull.make("CartPole-v1")
    assert np.array_equal(env.reset(seed=1)[0], same.reset(seed=1)[0])
    assert [env.step(0)[3] for _ in range(2)] == [False, True]


def test_a_tasks_own_vector_can_be_asked_for(ids):
    own, ours = envpull.make_vec(ids[1], 3, "vector_entry_point"), envpull.make_vec(ids[1], 3)
    assert np.array_equal(own.reset(seed=1)[0], ours.reset(seed=1)[0])
    actions = np.float32([[1], [0], [-1]])
    assert np.array_equal(own.step(actions)[0], ours.step(actions)[0])


def test_a_vector_that_is_more_than_its_members_stays_whole(ids):
    envs = envpull.make_vec(ids[2], 2)
    envs.reset(seed=0)
    assert envs.step(np.array([0, 2]))[1].tolist() == [-0.5, -0.5]
    with pytest.raises(envpull.Error, match="only a vector"):
        envpull.make(ids[2])


def write_arms(folder, module):
    """A hub with packaging, which ships neither `env.py` nor the module's data."""
    (folder / module).mkdir(parents=True, exist_ok=True)
    (folder / "pyproject.toml").write_text(PACKAGING % module)
    (folder / "env.py").write_text(MAKE_ENV)
    (folder / module / "__init__.py").write_text(ARMS)
    (folder / module / "steps.txt").write_text("2")


def truncations(id):
    with envpull.make(id) as env:
        env.reset(seed=0)
        return [env.step(0)[3] for _ in range(2)]


def test_a_repository_on_the_hub_gives_its_owner(home, tmp_path):
    repository, settings = tmp_path / "hub/ann/arms", tmp_path / "gitconfig"
    write_arms(repository, "arms")
    rule = f'[url "{tmp_path}/hub/"]\ninsteadOf = https://huggingface.co/\n'
    settings.write_text(rule + "[user]\nname = test\nemail = test@example.com\n")
    home.setenv("GIT_CONFIG_GLOBAL", str(settings))
    for words in ("init", "add .", "commit -m first"):
        run("git", *words.split(), cwd=repository)
    (package,) = envpull.pull("https://huggingface.co/ann/arms", quiet=True)
    assert list(package.ids) == ["ann/CartPole-v1"]
    assert truncations("ann/CartPole-v1") == [False, True]


def test_a_folder_that_is_its_own_module_can_be_edited(home, tmp_path):
    write_arms(tmp_path / "my arms", ".")
    envpull.pull(tmp_path / "my arms", editable=True, quiet=True)
    assert truncations("arms/CartPole-v1") == [False, True]
    (tmp_path / "my arms/steps.txt").write_text("3")
    assert truncations("arms/CartPole-v1") == [False, False]
