"""The manual's examples run as written, its reference is current, and its links lead somewhere."""

import json
import os
import re
import sys

import av
import pytest
from envpull import errors
from pages import follow
from support import ROOT, run

# The tests run in a Python that has envpull already, and `test_wheel.py` installs it with pip.
INSTALLED = {"pip install .": "envpull --version"}


@pytest.fixture
def reader(tmp_path):
    """Follows a page in an empty folder, with a store and a git identity of its own."""
    config = tmp_path / "gitconfig"
    config.write_text("[user]\nname = Test\nemail = test@example.com\n")
    own = {"ENVPULL_HOME": str(tmp_path / "home"), "GIT_CONFIG_GLOBAL": str(config)}
    (tmp_path / "work").mkdir()
    env = {**os.environ, **own}
    return lambda page, stand_ins={}: follow(page, tmp_path / "work", stand_ins, env)


def test_the_readme(reader, tmp_path, maze):
    # The maze is built already in the store that the tests share.
    shared = f"cd {ROOT} && ENVPULL_HOME={os.environ['ENVPULL_HOME']} envpull"
    *_, (_, played) = reader("README.md", {**INSTALLED, "cargo run --release --": shared})
    assert f"{maze}: mean return" in played
    project = tmp_path / "work/paper"
    assert "mujoco==4" not in (project / "envpull.lock").read_text()

    # While MuJoCo is there: its members share their workers.
    bench = ["bench", "gymnasium/Ant-v5", "--num-envs=4", "--threads=2", "--seconds=0.1", "--json"]
    env = {"ENVPULL_HOME": str(tmp_path / "home")}
    measured = run(sys.executable, "-m", "envpull", *bench, cwd=project, env=env)
    assert json.loads(measured)["threads"] == 2


def test_the_tutorial(reader, tmp_path):
    outputs = reader("docs/tutorial.md", INSTALLED)
    yours, theirs = (output for command, output in outputs if command == "python watch.py")
    assert yours.splitlines()[-1] == theirs.splitlines()[-1]
    project = tmp_path / "work/flappy"
    with av.open(project / "runs/trained/rl-video-episode-0.mp4") as video:
        assert sum(packet.size > 0 for packet in video.demux()) == 401
    pages = "".join(page.read_text() for page in (project / "site").rglob("*.html"))
    assert all(text in pages for text in ["trained", "random", ".mp4"])


@pytest.mark.slow
@pytest.mark.parametrize("guide", ["develop", "pin", "speed", "suites", "training"])
def test_a_guide(reader, guide, tmp_path):
    run("git", "init", tmp_path / "work")
    assert len(reader(f"docs/guides/{guide}.md")) >= 3


def test_the_reference_is_current(home, tmp_path):
    run(sys.executable, ROOT / "scripts/manual", tmp_path)
    for page in (ROOT / "docs/reference").iterdir():
        assert page.read_text() == (tmp_path / page.name).read_text(), "run scripts/reference"


def test_troubleshooting_has_every_kind_of_error_once():
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "docs/troubleshooting.md").read_text())
    kinds = [kind.strip("`") for row in rows for kind in row.split(", ")]
    assert sorted(kinds) == sorted([*errors._CLASSES, "interrupted"])
