"""Which project a script plays, and what an edit of it does."""

import subprocess
import sys

import pytest
from support import run, script

TRAIN = """
import subprocess, sys, gymnasium
print(gymnasium.make("envpull:lab/Pole-v0").spec.max_episode_steps, flush=True)
child = "import envpull; print(envpull.spec('lab/Pole-v0').max_episode_steps)"
subprocess.run([sys.executable, "-c", child], check=True)
"""


def derive(folder, steps):
    command = "derive", "CartPole-v1", "lab/Pole-v0", "--max-episode-steps", steps
    run(sys.executable, "-m", "envpull", *command, cwd=folder)


def project(folder, steps):
    run(sys.executable, "-m", "envpull", "init", folder)
    derive(folder, steps)
    (folder / "train.py").write_text(TRAIN)
    return folder


def refusal(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


@pytest.fixture
def paper(home, tmp_path):
    """A project whose limit is 7, below a folder in which the user-wide one is 99."""
    derive(tmp_path, 99)
    return project(tmp_path / "paper", 7)


@pytest.mark.parametrize("tool", [[], ["-m", "cProfile", "-o", "profile"]])
def test_a_script_and_its_children_play_its_project_from_anywhere(paper, tool):
    assert run(sys.executable, *tool, "paper/train.py", cwd=paper.parent) == "7\n7\n"


def test_a_project_with_no_lock_yet_does_not_play_the_user_wide_id(paper):
    (paper / "envpull.lock").unlink()
    assert "envpull sync" in refusal("paper/train.py", cwd=paper.parent)


def test_two_projects_need_a_choice(paper):
    other = project(paper.parent / "other", 8)
    assert "ENVPULL_PROJECT" in refusal("../paper/train.py", cwd=other)
    chosen = {"ENVPULL_PROJECT": str(other)}
    assert run(sys.executable, "../paper/train.py", cwd=other, env=chosen) == "8\n8\n"


def test_gymnasium_stops_after_an_edit_and_follows_the_sync(paper):
    source = """
        import pathlib, subprocess, sys, envpull, gymnasium
        file = pathlib.Path("envpull.toml")
        file.write_text(file.read_text().replace("= 7", "= 5"))
        try:
            gymnasium.make("lab/Pole-v0")
        except envpull.Error as error:
            print(error.kind)
        subprocess.run([sys.executable, "-m", "envpull", "sync"], check=True, capture_output=True)
        print(gymnasium.make("lab/Pole-v0").spec.max_episode_steps)
    """
    assert script(source, cwd=paper) == "lock\n5\n"
